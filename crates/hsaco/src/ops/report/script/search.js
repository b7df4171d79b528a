// What the search box finds: words, a signature or a symbol as some other tool prints it, or a glob.

import { columns } from "./data.js";
import { lazy } from "./dom.js";
import { nameKey, unwrapped } from "./key.js";
import { withoutParameters } from "./labels.js";
import { fits, isDisputed, tailsOf } from "./outline.js";

/** @typedef {(text: string) => boolean} Reading */

const MOST_ALTERNATIVES = 256;

/** @param {string} text */
const searchKey = (text) => nameKey(text).toLowerCase();

/** @param {string} text What need not be C++. */
const squeezed = (text) => text.replace(/\s/g, "").toLowerCase();

/** @param {string} field */
const searchColumn = (field) => ({
  rows: columns[field].rows,
  texts: columns[field].values.map((value) => (field === "demangled" ? searchKey : squeezed)(String(value ?? ""))),
});
const nameColumns = lazy(() => ["demangled", "name"].map(searchColumn));
const placeColumns = lazy(() => ["target", "file"].map(searchColumn));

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
  const all = found.filter(Boolean);
  // Every kernel returns void, so the names here leave that out.
  const meant = all.filter((term) => term !== "void" && term !== "__global__");
  return meant.length > 0 ? meant : all;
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
 * Whether a text starts with the first piece, ends with the last, and has the others in between.
 * @param {string} text
 * @param {string[]} pieces
 */
function hasPieces(text, pieces) {
  let from = 0;
  const areFound = pieces.slice(0, -1).every((piece) => {
    const at = text.indexOf(piece, from);
    from = at + piece.length;
    return at >= 0;
  });
  return areFound && text.startsWith(pieces[0]) && text.slice(from).endsWith(pieces[pieces.length - 1]);
}

/**
 * The ways to read a text as the name of a kernel, from the closest, as the command has them. There are none for what
 * may as well be some words out of a name.
 * @param {string} text
 * @returns {Reading[]}
 */
function nameReadings(text) {
  const name = unwrapped(text);
  if (/…|\.\.\.$/.test(name)) {
    const pieces = name.split(/…|\.\.\./).map(searchKey);
    return [(own) => own.includes(pieces[0]) && tailsOf(own).some((tail) => hasPieces(tail, pieces))];
  }
  if (!/[)>\]]$|^typeinfo name for /.test(name) && !/[.@]kd\b/.test(text)) return [];
  const key = searchKey(name);
  // The return type may have lost its space.
  const keys = name.includes(" ") ? [key] : [key, key.replace(/^void(?=.*<)/, "")];
  const ownName = /^\w*/.exec(tailsOf(keys[keys.length - 1]).pop() ?? "")?.[0] ?? "";
  /** @type {(own: string, ignoresParameters: boolean) => boolean} */
  const isPart = (own, ignoresParameters) =>
    own.includes(ownName) && keys.some((key) => fits(key, own, { ignoresParameters }));
  return [(own) => keys.includes(own), (own) => isPart(own, false), (own) => isDisputed(own) && isPart(own, true)];
}

/**
 * The ways to read a term as a piece of some text, or as a glob.
 * @param {string} term
 * @returns {Reading[]}
 */
function wordReadings(term) {
  const word = searchKey(unwrapped(term));
  const asTyped = squeezed(term);
  const globs = /[*?[{]/.test(word) ? alternatives(word).map(globTest) : [];
  /** @param {string} text */
  const isMatched = (text) => globs.some((test) => test(text) || test(withoutParameters(text)));
  /** @param {string} text */
  const withoutSuffixes = (text) => text.replace(/([<,]-?\d+)[ul]+\b/g, "$1");
  const plainWord = withoutSuffixes(word);
  const hasNumber = /[<,]-?\d|\d[,>]/.test(word);
  return [
    (text) => text.includes(word),
    (text) => text.includes(asTyped),
    (text) => hasNumber && withoutSuffixes(text).includes(plainWord),
    isMatched,
    (text) => globs.length > 0 && tailsOf(text).some(isMatched),
  ];
}

/**
 * A test of a kernel by the first reading that finds anything.
 * @param {Reading[]} readings
 * @param {ReturnType<typeof searchColumn>[]} searched
 * @returns {((kernel: number) => boolean) | undefined}
 */
function closestTest(readings, searched) {
  for (const reading of readings) {
    const all = searched.map(({ rows, texts }) => ({ rows, hits: texts.map(reading) }));
    const found = all.filter(({ hits }) => hits.includes(true));
    if (found.length > 0) return (kernel) => found.some(({ rows, hits }) => hits[rows[kernel]]);
  }
  return undefined;
}

/**
 * Tests that a kernel must all pass: one for a whole name, or else one for each term.
 * @param {string} query
 * @returns {((kernel: number) => boolean)[]}
 */
export function searchTests(query) {
  const all = terms(query);
  if (all.length === 0) return [];
  // In `gfx942 add(int)`, the first word is no return type.
  const startsWithPlace = all.length > 1 && closestTest(wordReadings(all[0]).slice(0, 1), placeColumns());
  const whole = all.length > 1 && !startsWithPlace && closestTest(nameReadings(query), nameColumns());
  if (whole) return [whole];
  return all.map(
    (term) =>
      closestTest(nameReadings(all.length === 1 ? query : term), nameColumns()) ??
      closestTest(wordReadings(term), [...nameColumns(), ...placeColumns()]) ??
      (() => false),
  );
}
