// The table holds one page of rows. It sticks to the top of a tall track, whose scroll position says which page.

import { columns, get, kernels, showField } from "./data.js";
import { byId, clamp, element } from "./dom.js";
import { FILTERS, listed, searchBox } from "./filter.js";
import { CELL_PADDING, columnsFor, drawColumnChoice, drawHeadings, markSorted, startColumnChoice } from "./headings.js";
import { fileLabels, kernelLabels } from "./labels.js";
import { go, kernelOf, keyOf, view, watch } from "./view.js";

const ROW_HEIGHT = 28;
/** Browsers limit the height of an element. Beyond this, a row scrolls by in fewer pixels. */
const TALLEST_TRACK = 8e6;
const [table, scroller] = [byId("table"), byId("scroller")];

const grid = {
  /** @type {import("./headings.js").TableColumn[]} */
  columns: [],
  /** How many rows fit. */
  page: 0,
  /** The position of the top row among those that pass the filters. */
  first: 0,
  /** @type {number | undefined} The kernel that the reader has moved to. */
  chosen: undefined,
};

const hiddenRows = () => Math.max(0, listed.shown.length - grid.page);
const pixelsPerRow = () => Math.min(ROW_HEIGHT, TALLEST_TRACK / hiddenRows());
const chosenPosition = () => (grid.chosen === undefined ? -1 : listed.shown.indexOf(grid.chosen));

/** Where the keys start from: the chosen row, or else the top one. */
const cursor = () => (chosenPosition() < 0 ? grid.first : chosenPosition());

/** @type {(column: import("./headings.js").TableColumn, kernel: number) => HTMLElement} */
function drawCell({ name, isText, width }, kernel) {
  const labels = { demangled: kernelLabels, file: fileLabels }[name];
  if (labels) return element("td", {}, labels.draw(columns[name].rows[kernel], width - CELL_PADDING));
  const value = get(name, kernel);
  const text = showField(name, kernel);
  const tone = !value ? "zero" : name.includes("spill") ? "spill" : "";
  return element("td", isText ? { class: tone, title: text } : { class: `number ${tone}` }, text);
}

function drawRows() {
  const current = cursor();
  const rows = listed.shown.slice(grid.first, grid.first + grid.page).map((kernel, at) => {
    const position = grid.first + at;
    const cells = grid.columns.map((column) => drawCell(column, kernel));
    const row = element("tr", { id: `row-${position}`, "aria-rowindex": String(position + 2) }, ...cells);
    row.ariaSelected = String(position === current);
    row.classList.toggle("chosen", kernel === grid.chosen);
    row.addEventListener("click", () => go({ kernel: keyOf(kernel) }));
    return row;
  });
  const nothing = element("td", { class: "zero", colspan: String(grid.columns.length) }, "No kernel matches.");
  byId("rows").replaceChildren(...(rows.length ? rows : [element("tr", {}, nothing)]));
  table.setAttribute("aria-activedescendant", `row-${current}`);
}

/**
 * Scrolls no more than it takes to show a row.
 * @param {number} position
 */
function reveal(position) {
  grid.first = clamp(clamp(grid.first, position - grid.page + 1, position), 0, hiddenRows());
  scroller.scrollTop = grid.first * pixelsPerRow();
  drawRows();
}

function sizeTrack() {
  const roomForFilters = 140;
  const most = clamp(kernels.length, 1, 40);
  grid.page = Math.min(most, Math.max(5, Math.floor((innerHeight - roomForFilters) / ROW_HEIGHT) - 1));
  const height = (grid.page + 1) * ROW_HEIGHT;
  byId("track").style.height = `${height + hiddenRows() * pixelsPerRow()}px`;
  scroller.style.height = `${height}px`;
  // A horizontal scroll bar must not cover the last row.
  scroller.style.height = `${2 * height - scroller.clientHeight}px`;
  table.ariaRowCount = String(listed.shown.length + 1);
}

export function layOutTable() {
  // The first time settles whether there is a vertical scroll bar, and the second a horizontal one.
  sizeTrack();
  grid.columns = columnsFor(scroller.clientWidth);
  drawHeadings(grid.columns);
  sizeTrack();
  reveal(grid.first);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (listed.shown.length === 0 || event.altKey) return;
  /** @type {Record<string, number>} */
  const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: grid.page, PageUp: -grid.page, End: Infinity, Home: -Infinity };
  if (event.key === "Enter" && event.target === table) {
    go({ kernel: keyOf(listed.shown[cursor()]) });
  } else if (event.key in moves) {
    // After a sort the focus is on a heading. The first step from there, with no row chosen yet, is to the top row.
    const isEntering = event.target !== table && chosenPosition() < 0 && event.key === "ArrowDown";
    const position = clamp(cursor() + (isEntering ? 0 : moves[event.key]), 0, listed.shown.length - 1);
    table.focus({ preventScroll: true });
    grid.chosen = listed.shown[position];
    reveal(position);
    // Not the row's own scrollIntoView, which would also move the track.
    const { top, bottom } = byId(`row-${position}`).getBoundingClientRect();
    scrollBy(0, Math.min(0, Math.floor(top)) + Math.max(0, Math.ceil(bottom) - innerHeight));
  } else {
    return;
  }
  event.preventDefault();
}

/**
 * A browser takes a heading for visible although the column of names, which stays in place, lies over it.
 * @param {HTMLElement} heading
 */
function uncover(heading) {
  const fixed = byId("headings").children[0];
  if (fixed.contains(heading)) return;
  const { left, right } = heading.getBoundingClientRect();
  const covered = Math.max(0, fixed.getBoundingClientRect().right - left);
  const beyond = Math.max(0, right - scroller.getBoundingClientRect().left - scroller.clientWidth);
  scroller.scrollLeft += Math.ceil(beyond) - Math.ceil(covered);
}

export function startTable() {
  table.style.setProperty("--row", `${ROW_HEIGHT}px`);
  startColumnChoice();
  watch(["columns"], () => {
    drawColumnChoice();
    layOutTable();
  });
  watch([...FILTERS], () => {
    Object.assign(grid, { first: 0, chosen: undefined });
    layOutTable();
  });
  watch(["sort"], () => {
    markSorted();
    // Whoever sorts wants to see what comes first.
    grid.chosen = undefined;
    reveal(0);
  });
  watch(["kernel"], () => {
    grid.chosen = kernelOf(view.kernel) ?? grid.chosen;
    reveal(cursor());
  });

  scroller.addEventListener("scroll", () => {
    const first = clamp(Math.round(scroller.scrollTop / pixelsPerRow()), 0, hiddenRows());
    if (first === grid.first) return;
    grid.first = first;
    drawRows();
  });
  table.addEventListener("keydown", onKey);
  byId("headings").addEventListener("focusin", ({ target }) => uncover(/** @type {HTMLElement} */ (target)));
  searchBox.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    table.focus({ preventScroll: true });
    scroller.scrollIntoView({ block: "nearest" });
  });
}
