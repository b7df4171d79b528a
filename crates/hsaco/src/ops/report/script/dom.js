// Making elements and spelling numbers. Text from the data reaches the page only as text nodes and attribute values.

/** @typedef {string | number | null} Value */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, text] of Object.entries(attributes)) made.setAttribute(name, text);
  made.append(...children);
  return made;
}

/** @type {(className: string, text: string) => HTMLElement} */
export const span = (className, text) => element("span", { class: className }, text);

/** @param {Partial<CSSStyleDeclaration>} size */
export function bar(size) {
  const made = span("bar", "");
  Object.assign(made.style, size);
  return made;
}

/** @type {(attributes: Record<string, string>, action: () => void, ...children: (Node | string)[]) => HTMLElement} */
export function button(attributes, action, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", action);
  return made;
}

const grouped = new Intl.NumberFormat("en");
/** @param {Value | undefined} value */
export const show = (value) => (typeof value === "number" ? grouped.format(value) : (value ?? "–"));
/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${show(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function showSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/**
 * A function that works out its result when it is first called.
 * @template T
 * @param {() => T} make
 */
export function lazy(make) {
  /** @type {T | undefined} */
  let made;
  return () => (made ??= make());
}

/** @param {string} text */
export const warn = (text) => Object.assign(byId("warning"), { hidden: !text, textContent: text });
