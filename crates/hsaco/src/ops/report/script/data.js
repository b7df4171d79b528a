// The data that `data.rs` has packed into the page.

import { byId, show, warn } from "./dom.js";

/**
 * @typedef {import("./dom.js").Value} Value
 * @typedef {{values: Value[], rows: number[]}} Column The distinct values, and which of them each kernel has.
 * @typedef {{name: string, heading: string, meaning: string, isText: boolean, isFigure: boolean}} Field
 * @typedef {Record<string, Value>} Argument
 *
 * @typedef {object} Size A row of `hsaco size`.
 * @property {string | number} name A number is the position of a kernel's name.
 * @property {number} size
 * @property {number} stored
 * @property {number | null} count
 *
 * @typedef {object} Totals
 * @property {number} objects
 * @property {number} counted The objects whose kernels could be counted.
 * @property {number} kernels
 * @property {number} size
 * @property {Record<string, Size[]>} sizes By the values of `hsaco size --by`.
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} paths
 * @property {string[]} selection The options that chose the kernels, quoted for a shell.
 * @property {string[]} readingOptions Those that change what is found, or its figures.
 * @property {string} version
 * @property {boolean} isComplete
 * @property {string[]} unread
 * @property {Field[]} fields Those of `hsaco kernels`.
 * @property {Totals} all
 * @property {(Totals & {name: string | null})[]} targets In the order of the processors.
 * @property {(string | null)[]} demangled For each value of the column `name`, where it differs.
 * @property {(string | null)[]} quoted The same, as a word of a shell.
 * @property {Record<string, Column>} columns The fields, `grf_count`, `args`, `bounds`, and the file as a shell's word
 *   in `path`.
 */

/** @returns {Promise<Data>} */
async function load() {
  try {
    const text = atob(byId("data").textContent);
    const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
    return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  } catch (error) {
    warn(`This browser cannot read the page's data: ${error}`);
    throw error;
  }
}

export const NO_TARGET = "no target";
export const data = await load();
const symbols = data.columns.name;

/** @type {Record<string, Column>} */
export const columns = {
  ...data.columns,
  demangled: { rows: symbols.rows, values: symbols.values.map((symbol, at) => data.demangled[at] ?? symbol) },
};

/** A kernel is its position in the input. */
export const kernels = symbols.rows.map((_, kernel) => kernel);

/** @type {(field: string, kernel: number) => Value} */
export const get = (field, kernel) => columns[field].values[columns[field].rows[kernel]];

/** @param {number} kernel */
export const argumentsOf = (kernel) => /** @type {Argument[] | null} */ (/** @type {unknown} */ (get("args", kernel)));

/** @param {string} field */
export const hasAny = (field) => columns[field].values.some((value) => value !== null);

/** For each kind of kernel, the fields that are only bounds, each with its mark around a `#`. */
const bounds = /** @type {Record<string, string | undefined>[]} */ (/** @type {unknown} */ (columns.bounds.values));

/** @param {string} field */
export const hasBounds = (field) => bounds.some((marks) => marks[field]);

/** @type {(field: string, kernel: number) => string | undefined} */
export const boundOf = (field, kernel) => bounds[columns.bounds.rows[kernel]][field];

/**
 * A value as tables show it: `0+?` or `<=8` if it is only a bound.
 * @type {(field: string, kernel: number) => string}
 */
export const showField = (field, kernel) =>
  (boundOf(field, kernel) ?? "#").replace("#", () => show(get(field, kernel)));

/** @type {Field[]} */
const intelFields = [
  { name: "grf_count", heading: "GRF", meaning: "Registers of a thread on Intel", isText: false, isFigure: true },
].filter(({ name }) => hasAny(name));

export const fields = data.fields.flatMap((field) => (field.name === "vgpr_count" ? [field, ...intelFields] : [field]));

export const hasProfile = Object.hasOwn(columns, "calls");

/** For each kernel whether it spills, or null if a count that could say so is absent. */
export const isSpilling = kernels.map((kernel) => {
  const [vgprs, sgprs] = [get("vgpr_spill_count", kernel), get("sgpr_spill_count", kernel)];
  return Boolean(vgprs || sgprs) || (vgprs === null || sgprs === null ? null : false);
});
