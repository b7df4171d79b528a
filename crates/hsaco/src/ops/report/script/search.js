// What the search box finds: words, a signature or a symbol as some other tool prints it, or a glob.

import { columns } from "./data.js";
import { lazy } from "./dom.js";
import { CAST, withoutParameters } from "./labels.js";

const MOST_ALTERNATIVES = 256;

/**
 * Without what demanglers disagree on: spaces, and how the type of a number is written.
 * @param {string} text
 */
const canonical = (text) =>
  text
    .toLowerCase()
    .replace(CAST, "")
    .replaceAll(" ", "")
    .replace(/([<,]-?\d+)(?:u|u?ll?)\b/g, "$1");

const searchable = lazy(() =>
  ["demangled", "name", "target", "file"].map((field) => ({
    rows: columns[field].rows,
    texts: columns[field].values.map((value) => canonical(String(value ?? ""))),
  })),
);

/**
 * Splits at the spaces outside brackets, so that a signature stays in one piece.
 * @param {string} query
 */
function terms(query) {
  const found = [""];
  let depth = 0;
  // These are how GNU's and LLVM's demanglers write a descriptor's symbol.
  for (const character of query.replace(/ (\[clone \.kd\]|\(\.kd\))/g, ".kd")) {
    depth = Math.max(0, depth + Number("<(".includes(character)) - Number(">)".includes(character)));
    if (depth === 0 && /\s/.test(character)) found.push("");
    else found[found.length - 1] += character;
  }
  const unquoted = found.map((term) => term.replace(/^(["'`])(.+)\1$/, "$2")).filter(Boolean);
  // Every kernel returns void, so the names here leave that out.
  const meant = unquoted.filter((term) => term !== "void" && term !== "__global__");
  return (meant.length > 0 ? meant : unquoted).map(canonical);
}

/**
 * `a{b,c}` is `ab` and `ac`.
 * @param {string} glob
 */
function alternatives(glob) {
  let all = [""];
  for (const [at, part] of glob.split(/\{([^{}]*)\}/).entries()) {
    const choices = at % 2 === 0 ? [part] : part.split(",");
    all = all.flatMap((start) => choices.map((choice) => start + choice)).slice(0, MOST_ALTERNATIVES);
  }
  return all;
}

/**
 * Looks for the pieces between the stars in turn. One expression with many stars would take minutes on a long name.
 * @param {string} glob
 * @returns {(text: string) => boolean}
 */
function globTest(glob) {
  /** @param {string} token */
  const translate = (token) => {
    if (token === "?") return ".";
    if (token.length > 2) return token.replaceAll("\\", "\\\\").replace("[!", "[^");
    return token.slice(-1).replace(/\W/, "\\$&");
  };
  const sources = ["^"];
  for (const token of glob.match(/\\.|\[[^\]]+\]|./gs) ?? []) {
    if (token === "*") sources.push("");
    else sources[sources.length - 1] += translate(token);
  }
  sources[sources.length - 1] += "$";
  try {
    const pieces = sources.map((source) => new RegExp(source, "g"));
    return (text) => {
      let from = 0;
      return pieces.every((piece) => {
        piece.lastIndex = from;
        const isFound = piece.test(text);
        from = piece.lastIndex;
        return isFound;
      });
    };
  } catch {
    // A range such as [z-a] holds nothing.
    return () => false;
  }
}

/**
 * The ways to read a term, from the strictest.
 * @param {string} term
 * @returns {((text: string) => boolean)[]}
 */
function readings(term) {
  const name = term.replace(/[.@]kd$/, "");
  const isWholeName = name !== term || name.endsWith(")");
  const globs = /[*?[{]/.test(name) ? alternatives(name).map(globTest) : [];
  return [
    (text) => isWholeName && text === name,
    (text) => text.includes(name),
    (text) => globs.some((test) => test(text) || test(withoutParameters(text))),
  ];
}

/**
 * For each term, a test of whether a kernel has it. The strictest reading that finds anything counts.
 * @param {string} query
 * @returns {((kernel: number) => boolean)[]}
 */
export function searchTests(query) {
  return terms(query).map((term) => {
    for (const reading of readings(term)) {
      const all = searchable().map(({ rows, texts }) => ({ rows, hits: texts.map(reading) }));
      const found = all.filter(({ hits }) => hits.includes(true));
      if (found.length > 0) return (kernel) => found.some(({ rows, hits }) => hits[rows[kernel]]);
    }
    return () => false;
  });
}
