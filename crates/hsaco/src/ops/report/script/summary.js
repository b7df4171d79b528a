// The top of the page: what it was made of, what is missing from it, the totals, and the targets.

import { NO_TARGET, columns, data, isSpilling, kernels } from "./data.js";
import { bar, button, byId, counted, element, show, showSize, span } from "./dom.js";
import { go, view, watch } from "./view.js";

/** A longer list of faults starts folded. */
const MOST_OPEN_FAULTS = 5;

function drawHeader() {
  document.title = `${data.title} – hsaco report`;
  byId("title").textContent = data.title;
  byId("version").textContent = data.version;
  const source = data.title === data.paths ? [] : ["Made from ", element("code", {}, data.paths), ". "];
  const selection = ["Selected by ", element("code", {}, data.selection.join(" ")), "."];
  byId("selection").append(...source, ...(data.selection.length > 0 ? selection : ["Nothing was filtered out."]));
  if (data.readingOptions.length > 0) {
    byId("selection").append(" Read with ", element("code", {}, data.readingOptions.join(" ")), ".");
  }
  if (data.isComplete) return;
  const unread = /** @type {HTMLDetailsElement} */ (byId("unread"));
  const list = element("ul", {});
  for (const message of data.unread) list.append(element("li", {}, message));
  const errors = counted(data.unread.length, "error");
  unread.append(element("summary", {}, `This page is incomplete: reading the input gave ${errors}.`), list);
  Object.assign(unread, { hidden: false, open: data.unread.length <= MOST_OPEN_FAULTS });
}

/**
 * Bitcode has kernels too, and so may a damaged object, so their count is not 0.
 * @param {import("./data.js").Totals} totals
 */
const kernelCount = ({ objects, counted, kernels }) =>
  counted === 0 ? "–" : `${counted < objects ? "≥ " : ""}${show(kernels)}`;

function drawTotals() {
  const uncounted = data.all.objects - data.all.counted;
  const [spilling, silent] = [true, null].map((answer) => isSpilling.filter((each) => each === answer).length);
  const totals = [
    ["GPU code", showSize(data.all.size)],
    ["Targets", show(data.targets.filter((target) => target.name !== null).length)],
    ["Code objects", show(data.all.objects)],
    ["Kernels", kernelCount(data.all), uncounted && `not known for ${counted(uncounted, "object")}`],
    ["Distinct names", show(data.all.counted === 0 ? null : columns.name.values.length)],
    [
      "Kernels that spill",
      show(silent === kernels.length ? null : spilling),
      silent && `not known for ${counted(silent, "kernel")}`,
    ],
  ];
  for (const [label, value, remark] of totals) {
    const remarks = remark ? [element("dd", { class: "caption" }, String(remark))] : [];
    byId("totals").append(
      element("div", {}, element("dt", {}, String(label)), element("dd", {}, String(value)), ...remarks),
    );
  }
}

function drawTargets() {
  const largest = data.targets.reduce((most, target) => Math.max(most, target.size), 1);
  const names = data.targets.map((target) => target.name ?? NO_TARGET);
  const rows = data.targets.map((target, at) =>
    button(
      { title: `${names[at]}: ${counted(target.objects, "code object")}, ${counted(target.size, "byte")}` },
      () => go({ target: view.target === names[at] ? "" : names[at] }),
      span("", names[at]),
      bar({ width: `${(100 * target.size) / largest}%` }),
      span("", showSize(target.size)),
      span("caption", `${kernelCount(target)} kernel${target.kernels === 1 ? "" : "s"}`),
    ),
  );
  byId("targets").append(...rows);
  byId("targets").style.setProperty("--longest", `${names.reduce((most, name) => Math.max(most, name.length), 0)}ch`);
  watch(["target"], () => rows.forEach((row, at) => (row.ariaPressed = String(names[at] === view.target))));
}

export function startSummary() {
  drawHeader();
  drawTotals();
  drawTargets();
}
