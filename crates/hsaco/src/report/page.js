// Draws the report. Text from the data reaches the page only as text nodes and attribute values.

/**
 * @typedef {string | number | null} Value
 * @typedef {{values: Value[], rows: number[]}} Column The distinct values, and which of them each kernel has.
 * @typedef {{name: string | null, objects: number, kernels: number, size: number}} Target
 * @typedef {object} Data
 * @property {string} title
 * @property {string} version
 * @property {boolean} isComplete
 * @property {Target[]} targets
 * @property {(string | null)[]} demangled For each value of the column `name`, where it differs.
 * @property {Record<string, Column>} columns By the fields of `hsaco kernels`.
 */

const ROW_HEIGHT = 28;
/** Browsers limit the height of an element. Beyond this, a row scrolls by in fewer pixels. */
const TALLEST_TRACK = 8e6;
const MOST_BINS = 16;
const TALLEST_BIN = 98;
const MOST_SPILLS = 8;
const NO_TARGET = "no target";

/** The table's columns. The name takes the width that is left. */
const TABLE = [
  { field: "demangled", heading: "Kernel", isText: true },
  { field: "file", heading: "File", isText: true, width: 170 },
  { field: "target", heading: "Target", isText: true, width: 130 },
  { field: "vgpr_count", heading: "VGPR", width: 66 },
  { field: "agpr_count", heading: "AGPR", width: 66 },
  { field: "sgpr_count", heading: "SGPR", width: 66 },
  { field: "vgpr_spill_count", heading: "V spill", width: 72 },
  { field: "sgpr_spill_count", heading: "S spill", width: 72 },
  { field: "group_segment_fixed_size", heading: "LDS", width: 76 },
  { field: "private_segment_fixed_size", heading: "Scratch", width: 80 },
  { field: "code_size", heading: "Code", width: 88 },
  { field: "occupancy", heading: "Waves", width: 74 },
  { field: "occupancy_limit", heading: "Limit", isText: true, width: 96 },
];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const targetChoice = /** @type {HTMLSelectElement} */ (byId("target"));
const onlySpilling = /** @type {HTMLInputElement} */ (byId("spilling"));
const details = /** @type {HTMLDialogElement} */ (byId("details"));
const [table, scroller] = [byId("table"), byId("scroller")];

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, text] of Object.entries(attributes)) made.setAttribute(name, text);
  made.append(...children);
  return made;
}

/** @type {(className: string, text: string) => HTMLElement} */
const span = (className, text) => element("span", { class: className }, text);

/** @param {Partial<CSSStyleDeclaration>} size */
function bar(size) {
  const made = span("bar", "");
  Object.assign(made.style, size);
  return made;
}

const grouped = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact" });
/** @param {Value} value */
const show = (value) => (typeof value === "number" ? grouped.format(value) : (value ?? "–"));
/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${show(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
function showSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

/** @param {string} text */
const warn = (text) => Object.assign(byId("warning"), { hidden: false, textContent: text });

/** @returns {Promise<Data>} */
async function load() {
  try {
    const bytes = Uint8Array.from(atob(byId("data").textContent), (character) => character.charCodeAt(0));
    return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  } catch (error) {
    warn(`This browser cannot read the page's data: ${error}`);
    throw error;
  }
}

const data = await load();
const { name: symbols } = data.columns;
/** @type {Record<string, Column>} */
const columns = {
  ...data.columns,
  demangled: { rows: symbols.rows, values: symbols.values.map((symbol, at) => data.demangled[at] ?? symbol) },
};
const shownColumns = TABLE.filter(({ field }) => field !== "file" || columns.file.values.length > 1);
/** A kernel is its position in the input. */
const kernels = symbols.rows.map((_, kernel) => kernel);

/** @type {(field: string, kernel: number) => Value} */
const get = (field, kernel) => columns[field].values[columns[field].rows[kernel]];
/** @param {number} kernel */
const spillsOf = (kernel) => [Number(get("vgpr_spill_count", kernel)), Number(get("sgpr_spill_count", kernel))];
const isSpilling = kernels.map((kernel) => spillsOf(kernel).some(Boolean));

const view = {
  sortField: "",
  isDescending: false,
  /** Every kernel, in the table's order. */
  sorted: kernels,
  /** Those of them that pass the filters. */
  shown: kernels,
  /** How many rows fit, and as positions in `shown` the top one and the selected one. */
  page: 0,
  first: 0,
  cursor: 0,
};

// Sorting and filtering look at each distinct value once, and then only at numbers for each kernel.

/** @param {string} field */
function sortBy(field) {
  const isText = TABLE.some((column) => column.field === field && column.isText);
  view.isDescending = view.sortField === field ? !view.isDescending : !isText;
  view.sortField = field;
  const { values, rows } = columns[field];
  const collator = new Intl.Collator("en", { numeric: true });
  /** @type {(a: Value, b: Value) => number} Absent values come last either way. */
  const compare = (a, b) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (isText ? collator.compare(String(a), String(b)) : Number(a) - Number(b)) * (view.isDescending ? -1 : 1);
  };
  const ranks = new Uint32Array(values.length);
  [...values.keys()].sort((a, b) => compare(values[a], values[b])).forEach((at, rank) => (ranks[at] = rank));
  view.sorted = [...kernels].sort((a, b) => ranks[rows[a]] - ranks[rows[b]]);
  shownColumns.forEach((column, at) => {
    const order = view.isDescending ? "descending" : "ascending";
    byId("headings").children[at].ariaSort = column.field === field ? order : null;
  });
  filter();
}

const searchable = ["demangled", "name", "target", "file"].map((field) => ({
  rows: columns[field].rows,
  texts: columns[field].values.map((value) => String(value ?? "").toLowerCase()),
}));

function filter() {
  let shown = view.sorted;
  if (onlySpilling.checked) shown = shown.filter((kernel) => isSpilling[kernel]);
  const target = targetChoice.value;
  if (target) shown = shown.filter((kernel) => (get("target", kernel) ?? NO_TARGET) === target);
  for (const word of search.value.toLowerCase().match(/\S+/g) ?? []) {
    const found = searchable.map(({ rows, texts }) => ({ rows, hits: texts.map((text) => text.includes(word)) }));
    shown = shown.filter((kernel) => found.some(({ rows, hits }) => hits[rows[kernel]]));
  }
  Object.assign(view, { shown, first: 0, cursor: 0 });
  const all = counted(kernels.length, "kernel");
  byId("count").textContent = shown.length === kernels.length ? all : `${show(shown.length)} of ${all}`;
  [...byId("targets").children].forEach((row, at) => (row.ariaPressed = String(at + 1 === targetChoice.selectedIndex)));
  drawHistogram("vgprs", "vgpr_count", "VGPRs");
  drawHistogram("sgprs", "sgpr_count", "SGPRs");
  drawHistogram("occupancy", "occupancy", "waves");
  drawSpills();
  layOutTable();
}

// The charts.

function drawTotals() {
  /** @param {"objects" | "size"} figure */
  const sum = (figure) => data.targets.reduce((total, target) => total + target[figure], 0);
  const totals = {
    "GPU code": showSize(sum("size")),
    Targets: data.targets.filter((target) => target.name !== null).length,
    "Code objects": sum("objects"),
    Kernels: kernels.length,
    "Distinct names": symbols.values.length,
    "Kernels that spill": isSpilling.filter(Boolean).length,
  };
  for (const [label, value] of Object.entries(totals)) {
    byId("totals").append(element("div", {}, element("dt", {}, label), element("dd", {}, show(value))));
  }
}

function drawTargets() {
  const largest = data.targets.reduce((most, target) => Math.max(most, target.size), 1);
  for (const target of data.targets) {
    const name = target.name ?? NO_TARGET;
    const row = element(
      "button",
      { title: `${counted(target.objects, "code object")}, ${counted(target.size, "byte")}` },
      span("", name),
      bar({ width: `${(100 * target.size) / largest}%` }),
      span("", showSize(target.size)),
      span("caption", counted(target.kernels, "kernel")),
    );
    row.addEventListener("click", () => {
      targetChoice.value = targetChoice.value === name ? "" : name;
      filter();
    });
    byId("targets").append(row);
    targetChoice.append(element("option", { value: name }, name));
  }
}

/**
 * The bins depend on all kernels, so that they stay in place when the filters change.
 * @type {(id: string, field: string, unit: string) => void}
 */
function drawHistogram(id, field, unit) {
  const { values, rows } = columns[field];
  const largest = values.reduce((/** @type {number} */ most, value) => Math.max(most, Number(value)), 1);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(largest / MOST_BINS)));
  // A bin ends on a multiple of the step, as the hardware's limits do. Only single values give 0 a bin of its own.
  const lowest = step === 1 && values.includes(0) ? 0 : 1;
  const counts = Array.from({ length: Math.ceil(largest / step) + 1 - lowest }, () => 0);
  for (const kernel of view.shown) {
    const value = values[rows[kernel]];
    if (value !== null) counts[Math.max(0, Math.ceil(Number(value) / step) - lowest)]++;
  }
  const most = Math.max(...counts);
  const bins = counts.map((count, at) => {
    const end = (at + lowest) * step;
    const range = step === 1 ? end : `${at === 0 ? 0 : end - step + 1} to ${end}`;
    const title = `${range} ${unit}: ${counted(count, "kernel")}`;
    const column = [span("", compact.format(count)), bar({ height: `${Math.max(1, (TALLEST_BIN * count) / most)}px` })];
    return element("div", { role: "listitem", title }, ...(count > 0 ? column : []), span("edge", String(end)));
  });
  byId(id).replaceChildren(...(most > 0 ? bins : [span("caption", "No kernel here has this figure.")]));
}

function drawSpills() {
  const spilling = view.shown.filter((kernel) => isSpilling[kernel]).map((kernel) => [kernel, ...spillsOf(kernel)]);
  spilling.sort((a, b) => b[1] - a[1] || b[2] - a[2] || a[0] - b[0]);
  const rows = spilling.slice(0, MOST_SPILLS).map(([kernel, vgprs, sgprs]) => {
    const name = show(get("demangled", kernel));
    const row = element(
      "button",
      { title: name },
      span("name", name),
      span("caption", show(get("target", kernel))),
      span(vgprs ? "spill" : "caption", `${show(vgprs)} V`),
      span(sgprs ? "spill" : "caption", `${show(sgprs)} S`),
    );
    row.addEventListener("click", () => showDetails(kernel));
    return row;
  });
  const nothing = element("p", { class: "caption" }, "No kernel here reports a spill.");
  byId("spills").replaceChildren(...(rows.length ? rows : [nothing]));
}

/** @param {number} kernel */
function showDetails(kernel) {
  byId("details-name").textContent = show(get("demangled", kernel));
  /** @param {string} field */
  const entry = (field) => [element("dt", {}, field), element("dd", {}, show(get(field, kernel)))];
  byId("details-fields").replaceChildren(...Object.keys(data.columns).flatMap(entry));
  details.showModal();
}

// The table holds one page of rows. It sticks to the top of a tall track, whose scroll position says which page.

const hiddenRows = () => Math.max(0, view.shown.length - view.page);
const pixelsPerRow = () => Math.min(ROW_HEIGHT, TALLEST_TRACK / hiddenRows());
/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function drawHeadings() {
  table.style.setProperty("--row", `${ROW_HEIGHT}px`);
  for (const { field, heading, isText, width } of shownColumns) {
    const button = element("button", { title: `Sort by ${field}`, "data-field": field }, heading);
    button.addEventListener("click", () => sortBy(field));
    const cell = element("th", { class: isText ? "" : "number", scope: "col" }, button);
    if (width) cell.style.width = `${width}px`;
    byId("headings").append(cell);
  }
}

function layOutTable() {
  const roomForFilters = 140;
  view.page = clamp(Math.floor((innerHeight - roomForFilters) / ROW_HEIGHT) - 1, 5, Math.min(kernels.length, 40));
  const height = (view.page + 1) * ROW_HEIGHT;
  byId("track").style.height = `${height + hiddenRows() * pixelsPerRow()}px`;
  scroller.style.height = `${height}px`;
  // A horizontal scroll bar must not cover the last row.
  scroller.style.height = `${2 * height - scroller.clientHeight}px`;
  table.ariaRowCount = String(view.shown.length + 1);
  moveCursor(view.cursor);
}

/** @param {number} position */
function moveCursor(position) {
  view.cursor = clamp(position, 0, view.shown.length - 1);
  view.first = clamp(clamp(view.first, view.cursor - view.page + 1, view.cursor), 0, hiddenRows());
  scroller.scrollTop = view.first * pixelsPerRow();
  drawRows();
}

function drawRows() {
  const rows = view.shown.slice(view.first, view.first + view.page).map((kernel, at) => {
    const cells = shownColumns.map(({ field, isText }) => {
      const value = get(field, kernel);
      const text = show(value);
      if (field === "file") return element("td", { title: text }, text.slice(text.lastIndexOf("/") + 1));
      if (isText) return element("td", { class: field === "demangled" ? "name" : "", title: text }, text);
      return element("td", { class: `number ${!value ? "zero" : field.includes("spill") ? "spill" : ""}` }, text);
    });
    const position = view.first + at;
    const row = element("tr", { id: `row-${position}`, "aria-rowindex": String(position + 2) }, ...cells);
    row.ariaSelected = String(position === view.cursor);
    row.addEventListener("click", () => {
      moveCursor(position);
      showDetails(kernel);
    });
    return row;
  });
  const nothing = element("td", { class: "zero", colspan: String(shownColumns.length) }, "No kernel matches.");
  byId("rows").replaceChildren(...(rows.length ? rows : [element("tr", {}, nothing)]));
  table.setAttribute("aria-activedescendant", `row-${view.cursor}`);
}

scroller.addEventListener("scroll", () => {
  const first = clamp(Math.round(scroller.scrollTop / pixelsPerRow()), 0, hiddenRows());
  if (first === view.first) return;
  Object.assign(view, { first, cursor: clamp(view.cursor, first, first + view.page - 1) });
  drawRows();
});

table.addEventListener("keydown", (event) => {
  if (event.target !== table || view.shown.length === 0) return;
  /** @type {Record<string, number>} */
  const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: view.page, PageUp: -view.page, End: Infinity, Home: -Infinity };
  if (event.key === "Enter") {
    showDetails(view.shown[view.cursor]);
  } else if (event.key in moves) {
    moveCursor(view.cursor + moves[event.key]);
    // Not the row's own scrollIntoView, which would also move the track.
    const { top, bottom } = byId(`row-${view.cursor}`).getBoundingClientRect();
    scrollBy(0, Math.min(0, top) + Math.max(0, bottom - innerHeight));
  } else {
    return;
  }
  event.preventDefault();
});

search.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  table.focus({ preventScroll: true });
  scroller.scrollIntoView({ block: "nearest" });
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || details.open) return;
  event.preventDefault();
  search.focus();
  search.select();
});

for (const control of [search, targetChoice, onlySpilling]) control.addEventListener("input", filter);
addEventListener("resize", layOutTable);

document.title = `${data.title} – hsaco report`;
byId("title").textContent = byId("title").title = data.title;
byId("version").textContent = data.version;
if (!data.isComplete) warn("Some of the input could not be read and is missing here. “hsaco check” tells why.");
byId("main").hidden = false;
drawTotals();
drawTargets();
drawHeadings();
filter();
