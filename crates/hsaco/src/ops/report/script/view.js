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

/**
 * @param {Partial<View>} change
 * @param {"pushState" | "replaceState"} step Whether Back undoes it by itself, or with the change before.
 */
export function go(change, step = "pushState") {
  const query = new URLSearchParams(Object.entries({ ...view, ...change }).filter(([, value]) => value));
  history[step](null, "", `#${query}`);
  readAddress();
}

readAddress();
addEventListener("popstate", readAddress);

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
/** @param {number} kernel */
const targetHash = (kernel) => hash(String(get("target", kernel)));
/** @param {number} kernel Its path counts without versions and hashes. */
const stemHash = (kernel) => hash(String(get("file", kernel)).replace(/\b[\da-f]{7,}\b|[\d.]/g, ""));

/**
 * It is made of the name, the file and the target, so that a link still holds when the page is made from a newer build.
 * @param {number} kernel
 */
export function keyOf(kernel) {
  const [name, place] = [nameHash(kernel), placeHash(kernel)];
  const repeat = kernels.filter((other) => nameHash(other) === name && placeHash(other) === place).indexOf(kernel);
  return [name, place, repeat, targetHash(kernel), stemHash(kernel)].join("-");
}

/**
 * The file may have another version in its name by now, or another name if no other file has the kernel.
 * @param {string} key
 * @returns {number | undefined}
 */
export function kernelOf(key) {
  if (!key) return undefined;
  const [name, place, repeat, target, stem] = key.split("-");
  const namesakes = kernels.filter((kernel) => nameHash(kernel) === name);
  const forTarget = namesakes.filter((kernel) => targetHash(kernel) === target);
  const candidates = [
    namesakes.filter((kernel) => placeHash(kernel) === place),
    forTarget.filter((kernel) => stemHash(kernel) === stem),
    new Set(forTarget.map(placeHash)).size === 1 ? forTarget : [],
  ];
  return candidates.find((found) => found.length > 0)?.[Number(repeat)];
}
