// The table's columns: which there are, how wide, and their headings, which sort.

import { columns, fields, hasAny, hasBounds } from "./data.js";
import { button, byId, clamp, element, show } from "./dom.js";
import { sortOrder } from "./filter.js";
import { go, view } from "./view.js";

/** @typedef {import("./data.js").Field & {width: number}} TableColumn */

export const CELL_PADDING = 12;
/** Figures that seldom explain a kernel's speed. Any other that `hsaco kernels` gains has a column at once. */
const QUIET = [
  "kernarg_segment_size",
  "max_flat_workgroup_size",
  "reqd_workgroup_size",
  "wavefront_size",
  "uses_dynamic_stack",
];
/** With a profile these are why a kernel is listed, so they stand beside its name. */
const LEADING = ["time_share", "time_ns", "calls"];
const FILE_WIDTH = 176;
const NAME_WIDTH = 360;

/** @param {import("./data.js").Field} field */
function widthOf({ name, heading, isText }) {
  if (name === "file") return FILE_WIDTH;
  const widest = columns[name].values.reduce((/** @type {number} */ most, it) => Math.max(most, show(it).length), 0);
  const longest = widest + (hasBounds(name) ? "+?".length : 0);
  // Capitals are wider, and the heading may get an arrow.
  return CELL_PADDING + Math.ceil(Math.max(8.6 * heading.length + 10, (isText ? 7.7 : 8.3) * clamp(longest, 0, 40)));
}

/** @type {TableColumn[]} Those that the reader may add or drop. */
const optional = [
  ...LEADING.flatMap((name) => fields.filter((field) => field.name === name)),
  ...fields.filter(({ name }) => !LEADING.includes(name)),
]
  .filter(({ name }) => name !== "name" && hasAny(name))
  .map((field) => ({ ...field, width: widthOf(field) }));

/** @param {TableColumn} column */
function isShown({ name, isFigure }) {
  if (view.columns) return view.columns.split(",").includes(name);
  return name === "target" || (name === "file" ? columns.file.values.length > 1 : isFigure && !QUIET.includes(name));
}

/**
 * The name comes first, and takes the width that is left.
 * @param {number} pixels
 * @returns {TableColumn[]}
 */
export function columnsFor(pixels) {
  const others = optional.filter(isShown);
  const left = others.reduce((left, { width }) => left - width, pixels);
  const width = Math.max(left, Math.min(NAME_WIDTH, Math.floor(0.7 * pixels)));
  return [
    { name: "demangled", heading: "KERNEL", meaning: "The name", isText: true, isFigure: false, width },
    ...others,
  ];
}

/** @param {TableColumn[]} shown */
export function drawHeadings(shown) {
  const cells = shown.map(({ name, heading, meaning, isText, width }) => {
    const sort = () => {
      const { field, isDescending } = sortOrder();
      go({ sort: (field === name ? !isDescending : !isText) ? `-${name}` : name });
    };
    const title = `${meaning}. Sort by ${name}`;
    const cell = element(
      "th",
      { class: isText ? "" : "number", scope: "col" },
      button({ title, "data-field": name }, sort, heading),
    );
    cell.style.width = `${width}px`;
    return cell;
  });
  // A resize draws them anew, and must not take the focus out of the table.
  const focused = document.activeElement?.getAttribute("data-field");
  byId("headings").replaceChildren(...cells);
  const heir = cells[shown.findIndex(({ name }) => name === focused)]?.querySelector("button");
  heir?.focus({ preventScroll: true });
  byId("table").style.width = `${shown.reduce((sum, { width }) => sum + width, 0)}px`;
  markSorted();
}

export function markSorted() {
  const { field, isDescending } = sortOrder();
  for (const cell of byId("headings").children) {
    const isSorted = cell.firstElementChild?.getAttribute("data-field") === field;
    cell.ariaSort = isSorted ? (isDescending ? "descending" : "ascending") : null;
  }
}

const checkboxes = optional.map(
  ({ name }) => /** @type {HTMLInputElement} */ (element("input", { type: "checkbox", name })),
);

export function drawColumnChoice() {
  checkboxes.forEach((box, at) => (box.checked = isShown(optional[at])));
}

export function startColumnChoice() {
  const list = byId("column-list");
  list.append(
    ...optional.map(({ name, meaning }, at) => element("label", { title: meaning }, checkboxes[at], ` ${name}`)),
  );
  // With the name in it, the list is never empty, which would mean the usual columns.
  const chosen = () => ["name", ...checkboxes.filter((box) => box.checked).map((box) => box.name)].join(",");
  list.addEventListener("change", () => go({ columns: chosen() }));
  const choice = /** @type {HTMLDetailsElement} */ (byId("column-choice"));
  // The list lies over the table, and would hide whatever gets the focus there.
  for (const kind of ["pointerdown", "focusin"]) {
    addEventListener(kind, ({ target }) => (choice.open &&= choice.contains(/** @type {Node} */ (target))));
  }
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || !choice.open) return;
    choice.open = false;
    choice.querySelector("summary")?.focus();
  });
}
