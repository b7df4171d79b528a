// What the reader has chosen to see. It lives in the page's address, so that a reload, Back and a link restore it.

import { columns, get, kernels } from "./data.js";
import { lazy } from "./dom.js";

/** Each part of the view is text, and is empty unless the reader has changed it. */
const BLANK = {
  search: "",
  target: "",
  /** Not empty for only the kernels that spill. */
  spills: "",
  /** A field, with `-` before it for the largest first. */
  sort: "",
  /** Fields, with commas. */
  columns: "",
  /** What the sizes are grouped by. */
  size: "",
  /** The one whose details are open, as `keyOf` spells it. */
  kernel: "",
};

/** @typedef {typeof BLANK} View */

export const view = { ...BLANK };
const PARTS = /** @type {(keyof View)[]} */ (Object.keys(BLANK));

/** @type {{parts: (keyof View)[], draw: () => void}[]} */
const watchers = [];
let isTyping = false;

/**
 * Calls `draw` now, and whenever one of these parts has changed. Those that came first are called first.
 * @param {(keyof View)[]} parts
 * @param {() => void} draw
 */
export function watch(parts, draw) {
  watchers.push({ parts, draw });
  draw();
}

function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const changed = PARTS.filter((part) => view[part] !== (query.get(part) ?? ""));
  for (const part of changed) view[part] = query.get(part) ?? "";
  for (const { parts, draw } of watchers) if (parts.some((part) => changed.includes(part))) draw();
}

/** @param {Partial<View>} change */
export function go(change) {
  const query = new URLSearchParams(Object.entries({ ...view, ...change }).filter(([, value]) => value));
  // Back undoes a whole search, and not one letter of it.
  history[isTyping && "search" in change ? "replaceState" : "pushState"](null, "", `#${query}`);
  isTyping = "search" in change;
  readAddress();
}

readAddress();
addEventListener("popstate", () => {
  isTyping = false;
  readAddress();
});

/**
 * FNV-1a.
 * @param {string} text
 */
function hash(text) {
  let state = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) state = Math.imul(state ^ text.charCodeAt(at), 0x01000193);
  return (state >>> 0).toString(36);
}

const nameHashes = lazy(() => columns.name.values.map((name) => hash(String(name))));
/** @param {number} kernel */
const nameHash = (kernel) => nameHashes()[columns.name.rows[kernel]];
/** @param {number} kernel */
const placeHash = (kernel) => hash(`${get("file", kernel)} ${get("target", kernel)}`);
/** @type {(name: string, place: string) => number[]} */
const kernelsWith = (name, place) =>
  kernels.filter((kernel) => nameHash(kernel) === name && placeHash(kernel) === place);

/**
 * It is made of the name, the file and the target, so that a link still holds when the page is made from a newer build.
 * @param {number} kernel
 */
export function keyOf(kernel) {
  const [name, place] = [nameHash(kernel), placeHash(kernel)];
  return [name, place, kernelsWith(name, place).indexOf(kernel)].join("-");
}

/**
 * @param {string} key
 * @returns {number | undefined}
 */
export function kernelOf(key) {
  const [name, place, repeat] = key.split("-");
  return key ? kernelsWith(name, place)[Number(repeat)] : undefined;
}
