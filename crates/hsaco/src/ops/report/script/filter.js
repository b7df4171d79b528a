// The controls above the table, and the kernels that they leave, in the table's order.

import { NO_TARGET, columns, data, get, hasAny, hasProfile, isSpilling, kernels } from "./data.js";
import { byId, counted, element, show } from "./dom.js";
import { searchTests } from "./search.js";
import { go, view, watch } from "./view.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const targetChoice = /** @type {HTMLSelectElement} */ (byId("target"));
const onlySpilling = /** @type {HTMLInputElement} */ (byId("spilling"));

/** The parts of the view that decide which kernels are shown. */
export const FILTERS = /** @type {const} */ (["search", "target", "spills"]);
export const listed = { sorted: kernels, shown: kernels };

/** With a profile the hottest come first, until the reader sorts. */
const FIRST_SORT = hasProfile ? (hasAny("time_ns") ? "-time_ns" : "-calls") : "";

export function sortOrder() {
  const sort = view.sort || FIRST_SORT;
  return { field: sort.replace(/^-/, ""), isDescending: sort.startsWith("-") };
}

// Sorting and filtering look at each distinct value once, and then only at numbers for each kernel.

function sortKernels() {
  const { field: chosen, isDescending } = sortOrder();
  // A share is rounded text.
  const field = chosen === "time_share" ? "time_ns" : chosen;
  if (!Object.hasOwn(columns, field)) return kernels;
  const { rows } = columns[field];
  const targets = data.targets.map((target) => target.name);
  const values = columns[field].values.map((value) => {
    if (value === null || typeof value === "number") return value;
    return field === "target" ? targets.indexOf(value) : field === "address" ? Number(value) : value;
  });
  const collator = new Intl.Collator("en", { numeric: true });
  /** @type {(a: import("./dom.js").Value, b: import("./dom.js").Value) => number} Absent values come last either way. */
  const compare = (a, b) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b))) * (isDescending ? -1 : 1);
  };
  const ranks = new Uint32Array(values.length);
  [...values.keys()].sort((a, b) => compare(values[a], values[b])).forEach((at, rank) => (ranks[at] = rank));
  return [...kernels].sort((a, b) => ranks[rows[a]] - ranks[rows[b]]);
}

function filterKernels() {
  const tests = searchTests(view.search);
  if (view.spills) tests.push((kernel) => isSpilling[kernel] === true);
  if (view.target) tests.push((kernel) => (get("target", kernel) ?? NO_TARGET) === view.target);
  return tests.reduce((shown, test) => shown.filter(test), listed.sorted);
}

function drawControls() {
  // Setting the text that it has already would move the caret.
  if (searchBox.value !== view.search) searchBox.value = view.search;
  onlySpilling.checked = Boolean(view.spills);
  // A link may name a target that this page lacks, and the reader must see why the table is empty.
  const names = new Set([...data.targets.map((target) => target.name ?? NO_TARGET), view.target]);
  const options = [...names].filter(Boolean).map((name) => element("option", { value: name }, name));
  targetChoice.replaceChildren(element("option", { value: "" }, "All targets"), ...options);
  targetChoice.value = view.target;
  const all = counted(kernels.length, "kernel");
  byId("count").textContent = listed.shown.length === kernels.length ? all : `${show(listed.shown.length)} of ${all}`;
}

/** Back undoes a whole search, and not one letter of it. One ends when it is left, typed over, or shortened. */
function followTyping() {
  /** @type {"growing" | "shrinking" | undefined} */
  let typing;
  const end = () => (typing = undefined);
  addEventListener("popstate", end);
  searchBox.addEventListener("blur", end);
  searchBox.addEventListener("beforeinput", () => {
    if (searchBox.selectionStart !== searchBox.selectionEnd) end();
  });
  watch(["target", "spills", "sort", "columns", "size", "kernel"], end);
  searchBox.addEventListener("input", (event) => {
    // The button that clears the box sends a plain event.
    const isDeletion = !(event instanceof InputEvent) || event.inputType.startsWith("delete");
    const now = isDeletion ? "shrinking" : "growing";
    const goesOn = typing === "shrinking" || typing === now;
    typing = now;
    go({ search: searchBox.value }, goesOn ? "replaceState" : "pushState");
  });
}

export function startFilters() {
  watch(["sort"], () => (listed.sorted = sortKernels()));
  watch(["sort", ...FILTERS], () => (listed.shown = filterKernels()));
  watch([...FILTERS], drawControls);
  followTyping();
  targetChoice.addEventListener("change", () => go({ target: targetChoice.value }));
  onlySpilling.addEventListener("change", () => go({ spills: onlySpilling.checked ? "1" : "" }));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === searchBox || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  });
}
