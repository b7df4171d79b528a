// The structure of a key, and whether one key is another with parts left out, as in `support/names/outline.rs`.

/** Deeper brackets are compared as they stand. */
const DEEPEST = 32;

/** @param {string} character */
const nesting = (character) => Number("<({[".includes(character)) - Number(">)}]".includes(character));

/**
 * Splits at a separator outside brackets.
 * @param {string} key
 * @param {string} separator
 */
function splitOutside(key, separator) {
  const parts = [];
  let start = 0;
  let depth = 0;
  for (let at = 0; at < key.length; at++) {
    depth += nesting(key[at]);
    if (depth > 0 || at < start || !key.startsWith(separator, at)) continue;
    parts.push(key.slice(start, at));
    start = at + separator.length;
    depth = 0;
  }
  return [...parts, key.slice(start)];
}

/**
 * The texts of a key, and its brackets with what they hold.
 * @param {string} key
 */
function piecesOf(key) {
  const pieces = [];
  for (let at = 0; at < key.length;) {
    const start = at;
    if (nesting(key[at]) <= 0) {
      while (at < key.length && nesting(key[at]) <= 0) at++;
      pieces.push({ bracket: "", text: key.slice(start, at) });
      continue;
    }
    let depth = 0;
    do depth += nesting(key[at++]);
    while (depth > 0 && at < key.length);
    pieces.push({ bracket: key[start], text: key.slice(start + 1, depth > 0 ? at : at - 1) });
  }
  return pieces;
}

/**
 * The key, and what is left of it without its first scope, its first two, and so on.
 * @param {string} key
 */
export function tailsOf(key) {
  const parts = splitOutside(key, "::");
  return parts.slice(0, DEEPEST).map((_, at) => parts.slice(at).join("::"));
}

/**
 * Whether it has a lambda, a type that is local to a function, or an expression. Demanglers disagree on the parameters then.
 * @param {string} key
 */
export const isDisputed = (key) => /\{lambda|(?<!namespace)\)(?:const)?::|decltype\(|enable_if</.test(key);

/**
 * Whether `typed` is `own` without some scopes, types of numbers, lists of parameters, or its template arguments.
 * @param {string} typed
 * @param {string} own
 * @param {{ignoresParameters: boolean, depth?: number}} options
 * @returns {boolean}
 */
export function fits(typed, own, { ignoresParameters, depth = 0 }) {
  if (typed === own || depth === DEEPEST) return typed === own;
  /** @type {(typed: string, own: string) => boolean} */
  const listFits = (typed, own) => {
    const typedItems = splitOutside(typed, ",");
    const ownItems = splitOutside(own, ",");
    const inner = { ignoresParameters, depth: depth + 1 };
    return typedItems.length === ownItems.length && ownItems.every((item, at) => fits(typedItems[at], item, inner));
  };
  /** @type {(typed: string, own: string) => boolean} */
  const partFits = (typed, own) => {
    const left = piecesOf(typed);
    let isAfterText = false;
    const holds = piecesOf(own).every(({ bracket, text }) => {
      const follows = isAfterText;
      isAfterText ||= !bracket;
      const given = left[0]?.bracket === bracket ? left.shift() : undefined;
      if (!given && !bracket) return follows && depth === 0 && /^const$|^\./.test(text);
      if (!given) return "([".includes(bracket) || (bracket === "<" && depth === 0);
      if (!bracket) return given.text === text || given.text === text.replace(/^(-?\d+)[ul]+$/, "$1");
      return (bracket === "(" && follows && ignoresParameters) || listFits(given.text, text);
    });
    return holds && left.length === 0;
  };
  const typedScopes = splitOutside(typed, "::");
  const ownScopes = splitOutside(own, "::");
  if (!partFits(typedScopes.pop() ?? "", ownScopes.pop() ?? "")) return false;
  const scopesFit = ownScopes.every((scope) => {
    if (typedScopes.length > 0 && partFits(typedScopes[0], scope)) return typedScopes.shift() !== undefined;
    // Within template arguments, the arguments of a scope are what tells kernels apart.
    return depth === 0 || !/^\w*</.test(scope);
  });
  return scopesFit && typedScopes.length === 0;
}
