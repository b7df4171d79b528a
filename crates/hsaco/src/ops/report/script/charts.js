// The histograms and the worst spills, of the kernels that pass the filters.

import { boundOf, columns, get, hasAny, isSpilling } from "./data.js";
import { bar, button, byId, counted, element, show, span } from "./dom.js";
import { FILTERS, listed } from "./filter.js";
import { kernelLabels } from "./labels.js";
import { go, keyOf, watch } from "./view.js";

const TALLEST_BIN = 98;
const MOST_SPILLS = 8;
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** No processor runs as many waves as its chart has room for, so each occupancy has a bar of its own. */
const HISTOGRAMS = [
  { id: "vgprs", field: "vgpr_count", unit: "VGPRs", mostBins: 16 },
  { id: "grfs", field: "grf_count", unit: "GRFs", mostBins: 8 },
  { id: "sgprs", field: "sgpr_count", unit: "SGPRs", mostBins: 16 },
  { id: "occupancy", field: "occupancy", unit: "waves", mostBins: 64 },
];

/**
 * The bins depend on all kernels, so that they stay in place when the filters change.
 * @param {(typeof HISTOGRAMS)[number]} histogram
 */
function drawHistogram({ id, field, unit, mostBins }) {
  const { values, rows } = columns[field];
  const largest = values.reduce((/** @type {number} */ most, value) => Math.max(most, Number(value)), 1);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(largest / mostBins)));
  // A bin ends on a multiple of the step, as the hardware's limits do. Only single values give 0 a bin of its own.
  const lowest = step === 1 && values.includes(0) ? 0 : 1;
  const counts = Array.from({ length: Math.ceil(largest / step) + 1 - lowest }, () => 0);
  let absent = 0;
  for (const kernel of listed.shown) {
    const value = values[rows[kernel]];
    if (value === null) absent++;
    else counts[Math.max(0, Math.ceil(Number(value) / step) - lowest)]++;
  }
  const most = Math.max(...counts);
  const bins = counts.map((count, at) => {
    const end = (at + lowest) * step;
    const range = step === 1 ? end : `${at === 0 ? 0 : end - step + 1} to ${end}`;
    const title = `${range} ${unit}: ${counted(count, "kernel")}`;
    const column = [span("", compact.format(count)), bar({ height: `${Math.max(1, (TALLEST_BIN * count) / most)}px` })];
    return element("div", { role: "listitem", title }, ...(count > 0 ? column : []), span("edge", String(end)));
  });
  byId(id).classList.toggle("dense", bins.length > 16);
  byId(id).replaceChildren(...(most > 0 ? bins : [span("caption", "No kernel here has this metric.")]));
  const bounded = listed.shown.filter((kernel) => boundOf(field, kernel)).length;
  const notes = [
    most > 0 && absent > 0 && `Not shown: ${counted(absent, "kernel")} without this metric.`,
    bounded > 0 && `Only a bound for ${counted(bounded, "kernel")}.`,
  ];
  byId(`${id}-absent`).textContent = notes.filter(Boolean).join(" ");
}

export function drawSpills() {
  const counts = ["vgpr_spill_count", "sgpr_spill_count"];
  const spilling = listed.shown.filter((kernel) => isSpilling[kernel]);
  const ranked = spilling.map((kernel) => [kernel, ...counts.map((field) => Number(get(field, kernel)))]);
  const worst = ranked.sort((a, b) => b[1] - a[1] || b[2] - a[2] || a[0] - b[0]).slice(0, MOST_SPILLS);
  const rows = worst.map(([kernel]) => {
    const figures = counts.map((field, at) => {
      const count = get(field, kernel);
      return span(count ? "spill" : "caption", `${show(count)} ${"VS"[at]}`);
    });
    const target = span("caption", show(get("target", kernel)));
    return button({}, () => go({ kernel: keyOf(kernel) }), element("div", {}), target, ...figures);
  });
  const silent = listed.shown.filter((kernel) => isSpilling[kernel] === null).length;
  const nothing =
    silent === listed.shown.length
      ? "No kernel here has this metric."
      : `No kernel here reports a spill.${silent > 0 ? ` It is not known for ${counted(silent, "kernel")}.` : ""}`;
  byId("spills").replaceChildren(...(rows.length ? rows : [element("p", { class: "caption" }, nothing)]));
  const room = rows[0]?.children[0].clientWidth;
  worst.forEach(([kernel], at) => rows[at].children[0].append(kernelLabels.draw(columns.name.rows[kernel], room)));
}

export function startCharts() {
  byId("grfs-card").hidden = !hasAny("grf_count");
  watch([...FILTERS], () => {
    HISTOGRAMS.forEach(drawHistogram);
    drawSpills();
  });
}
