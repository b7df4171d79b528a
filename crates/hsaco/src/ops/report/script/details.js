// One kernel in full.

import { argumentsOf, columns, data, fields, get, showField } from "./data.js";
import { button, byId, element, show, span, warn } from "./dom.js";
import { go, kernelOf, view, watch } from "./view.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("details"));

/** The keys of an argument that have a column of their own. */
const ARGUMENT_COLUMNS = { offset: "Offset", size: "Size", value_kind: "Kind", type_name: "Type", name: "Name" };

/** @param {number} kernel */
function commandOf(kernel) {
  const name = data.quoted[columns.name.rows[kernel]] ?? get("name", kernel);
  const choice = [`--object ${get("object", kernel)}`, `--kernel=${name}`];
  return ["hsaco show", get("path", kernel), ...choice, ...data.readingOptions].join(" ");
}

/**
 * @param {string} label
 * @param {HTMLElement} source What holds the text.
 */
function copyButton(label, source) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      byId("copied").textContent = "Copied.";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(source);
      byId("copied").textContent = "It is selected: press Ctrl+C or ⌘C.";
    }
  };
  return button({ "data-copy": label }, copy, `Copy ${label}`);
}

/** @param {number} kernel */
function drawArguments(kernel) {
  const all = argumentsOf(kernel);
  if (!all?.length)
    return element("p", { class: "caption" }, all ? "It has none." : "It has no metadata to name them.");
  const keys = Object.entries(ARGUMENT_COLUMNS).filter(([key]) => all.some((argument) => key in argument));
  /** @param {import("./data.js").Argument} argument */
  const more = (argument) =>
    Object.entries(argument)
      .filter(([key]) => !Object.hasOwn(ARGUMENT_COLUMNS, key))
      .map(([key, value]) => (value === "true" ? key : `${key}=${value}`));
  /** @type {(tag: string, texts: string[]) => HTMLElement} */
  const line = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const body = element("tbody", {});
  all.forEach((argument, at) => {
    body.append(line("td", [String(at), ...keys.map(([key]) => show(argument[key])), more(argument).join(", ")]));
  });
  return element("table", {}, element("thead", {}, line("th", ["#", ...keys.map(([, heading]) => heading), ""])), body);
}

/** @param {number} kernel */
function drawDetails(kernel) {
  const [heading, symbol, command] = [byId("details-name"), byId("details-symbol"), byId("details-command")];
  heading.textContent = show(get("demangled", kernel));
  symbol.textContent = show(get("name", kernel));
  command.textContent = commandOf(kernel);
  const isCpp = heading.textContent !== symbol.textContent;
  const buttons = [copyButton("name", symbol), ...(isCpp ? [copyButton("C++ name", heading)] : [])];
  byId("details-buttons").replaceChildren(...buttons, copyButton("command", command));
  byId("copied").textContent = "";
  /** @param {import("./data.js").Field} field */
  const entry = ({ name, meaning }) => {
    const value = get(name, kernel);
    const className = value === null ? "zero" : "";
    return element(
      "div",
      { id: `field-${name}` },
      element("dt", { title: meaning }, name),
      element("dd", {}, span(className, showField(name, kernel))),
    );
  };
  byId("details-fields").replaceChildren(...fields.filter(({ name }) => name !== "name").map(entry));
  byId("details-arguments").replaceChildren(drawArguments(kernel));
}

export function startDetails() {
  // Not on `close`, which comes later, when the reader may have gone on to something else.
  dialog.addEventListener("cancel", () => go({ kernel: "" }));
  byId("close").addEventListener("click", () => go({ kernel: "" }));
  watch(["kernel"], () => {
    const kernel = kernelOf(view.kernel);
    warn(view.kernel && kernel === undefined ? "The link leads to a kernel that this page does not have." : "");
    if (kernel === undefined) return dialog.close();
    drawDetails(kernel);
    dialog.showModal();
    dialog.scrollTop = 0;
  });
}
