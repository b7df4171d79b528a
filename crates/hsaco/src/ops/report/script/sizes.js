// Where the bytes go, as `hsaco size` says it.

import { NO_TARGET, columns, data } from "./data.js";
import { bar, button, byId, clamp, counted, element, show, showSize, span } from "./dom.js";
import { kernelLabels, labelsOfNames, labelsOfPaths } from "./labels.js";
import { go, view, watch } from "./view.js";

const GROUPINGS = Object.keys(data.all.sizes);
const grouping = () => (GROUPINGS.includes(view.size) ? view.size : GROUPINGS[0]);
const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 });

export function drawSizes() {
  const totals = data.targets.find((target) => (target.name ?? NO_TARGET) === view.target) ?? data.all;
  const sizes = totals.sizes[grouping()];
  const isCompressed = sizes.some(({ size, stored }) => size !== stored);
  const largest = Math.max(1, ...sizes.map(({ size }) => size));
  const names = sizes.map(({ name }) => (typeof name === "number" ? String(columns.demangled.values[name]) : name));
  const rows = sizes.map(({ size, stored, count }) => {
    const share = span("share", percent.format(size / totals.size));
    share.append(bar({ width: `${(100 * size) / largest}%` }));
    return element(
      "div",
      { role: "listitem", tabindex: "-1" },
      span("", ""),
      share,
      element("span", { title: counted(size, "byte") }, showSize(size)),
      element(
        "span",
        { class: "caption", title: `${counted(stored, "byte")} stored` },
        isCompressed ? showSize(stored) : "",
      ),
      span("caption", count === null ? "" : `×${show(count)}`),
    );
  });
  byId("sizes").replaceChildren(...rows);
  byId("sizes").scrollTop = 0;
  // Only now is it known how much room the figures leave.
  const room = rows[0]?.children[0].clientWidth;
  const labels = (grouping() === "file" ? labelsOfPaths : labelsOfNames)(names);
  sizes.forEach(({ name }, at) => {
    rows[at].children[0].append(typeof name === "number" ? kernelLabels.draw(name, room) : labels.draw(at, room));
    rows[at].append(span("whole", names[at]));
  });
  const scope = totals === data.all ? "all targets" : view.target;
  byId("sizes-caption").textContent = `Share and size${isCompressed ? ", plain and as stored," : ""} for ${scope}.`;
}

/**
 * The row that has the focus shows its name in full.
 * @param {KeyboardEvent} event
 */
function moveInSizes(event) {
  const rows = /** @type {HTMLElement[]} */ ([...byId("sizes").children]);
  const at = rows.findIndex((row) => row === event.target);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  const row = rows[clamp(next, 0, rows.length - 1)];
  row?.focus();
  row?.scrollIntoView({ block: "nearest" });
}

export function startSizes() {
  byId("sizes").addEventListener("keydown", moveInSizes);
  const tabs = GROUPINGS.map((by) => button({ "data-by": by }, () => go({ size: by }), by));
  byId("groupings").append(...tabs);
  watch(["size"], () => tabs.forEach((tab, at) => (tab.ariaPressed = String(GROUPINGS[at] === grouping()))));
  watch(["size", "target"], drawSizes);
}
