// Short labels for long names and paths. Thousands of instances of a template may differ only after 2,000 characters,
// so cutting off the end would make them all look alike.

import { columns } from "./data.js";
import { byId, element, lazy, span } from "./dom.js";

/**
 * @typedef {object} Spelling How the texts of one kind are built.
 * @property {((text: string) => string)[]} forms Ever shorter ways to write one.
 * @property {(text: string) => {start: number, end: number, separators: string}} head The part that is always shown,
 *   and what stands between the words of the rest.
 */

/** No form of a longer text would fit a cell. */
const LONGEST_REFORMED = 1000;
const SHORTEST_WORD = 12;
const ANONYMOUS = "(anonymous namespace)::";

/** @param {string} name */
export function withoutParameters(name) {
  let depth = 0;
  for (let at = name.length - 1; name.endsWith(")") && at > 0; at--) {
    depth += Number(name[at] === ")") - Number(name[at] === "(");
    if (depth === 0) return name.slice(0, at);
  }
  return name;
}

/** @param {string} name */
const withoutScopes = (name) => name.replaceAll(ANONYMOUS, "").replace(/\b\w+::/g, "");

/** @type {Spelling} */
const NAMES = {
  forms: [withoutScopes, (name) => withoutScopes(withoutParameters(name))],
  head(name) {
    const end = name.replaceAll(ANONYMOUS, (scope) => ":".repeat(scope.length)).search(/[<(]/);
    // A name from a generator, such as Tensile, has its parameters between underscores.
    if (end < 0 && !name.includes("::")) return { start: 0, end: name.search(/(?<=[^_])_|$/), separators: "_" };
    // A template has neither arguments nor parameters.
    const own = end < 0 ? name.length : end;
    return { start: name.lastIndexOf(":", own) + 1, end: own, separators: "<>(),:" };
  },
};

/** @type {Spelling} */
const PATHS = {
  forms: [3, 2, 1].map((count) => (path) => `…/${path.split("/").slice(-count).join("/")}`),
  head: () => ({ start: 0, end: 0, separators: "/_-" }),
};

/** @type {(a: string, b: string) => number} */
function sharedLength(a, b) {
  let length = 0;
  // Comparing a long piece at once is far faster than going through its characters.
  for (const step of [256, 16, 1]) {
    while (length + step <= a.length && b.startsWith(a.slice(length, length + step), length)) length += step;
  }
  return length;
}

class Labels {
  /**
   * @param {string[]} texts All that must be told apart.
   * @param {Spelling} spelling
   */
  constructor(texts, spelling) {
    this.texts = texts;
    this.spelling = spelling;
    /** For each form, how many texts come out as each result. */
    this.uses = spelling.forms.map((form) =>
      lazy(() => {
        const uses = /** @type {Map<string, number>} */ (new Map());
        const results = texts.filter((text) => text.length <= LONGEST_REFORMED).map(form);
        for (const result of results) uses.set(result, (uses.get(result) ?? 0) + 1);
        return uses;
      }),
    );
    /** In alphabetical order: the place of each text, and how much the text at each place shares with the one before. */
    this.order = lazy(() => {
      const sorted = [...texts.keys()].sort((a, b) => (texts[a] < texts[b] ? -1 : 1));
      const places = new Uint32Array(texts.length);
      sorted.forEach((at, place) => (places[at] = place));
      return { places, shared: sorted.map((at, place) => sharedLength(texts[at], texts[sorted[place - 1]] ?? "")) };
    });
  }

  /**
   * Each offset at which some other text, that was the same until there, goes another way.
   * @param {number} at
   */
  forks(at) {
    const { places, shared } = this.order();
    const forks = /** @type {Set<number>} */ (new Set());
    for (const step of [-1, 1]) {
      let least = Infinity;
      for (let place = places[at] + Number(step > 0); place > 0 && place < shared.length && least > 0; place += step) {
        if (shared[place] < least) forks.add((least = shared[place]));
      }
    }
    return [...forks].sort((a, b) => a - b);
  }

  /**
   * The head of a text, and then only the words at its forks.
   * @param {number} at
   * @param {number} room
   */
  outline(at, room) {
    const text = this.texts[at];
    const head = this.spelling.head(text);
    /** @type {Map<number, {start: number, fork: number, end: number}>} */
    const byStart = new Map();
    for (const fork of this.forks(at).filter((fork) => fork >= head.end)) {
      let [start, end] = [fork, fork];
      while (start > head.end && !head.separators.includes(text[start - 1])) start--;
      while (end < text.length && !head.separators.includes(text[end])) end++;
      if (text.slice(start, end).trim()) byStart.set(start, { start, fork, end });
    }
    const words = [...byStart.values()];
    if (words.length === 0) return this.spelling.forms.at(-1)?.(text) ?? text;
    let longest = room;
    const join = () => {
      const cut = words.map(({ start, fork, end }) => {
        const from = Math.max(start, Math.min(end, fork + SHORTEST_WORD / 2) - longest);
        return text.slice(from, Math.min(end, from + longest)).trim();
      });
      return `${[text.slice(head.start, head.end), ...cut].join("…")}…`;
    };
    while (longest > SHORTEST_WORD && join().length > room) longest--;
    // The last forks part a text from those most like it, which tend to be its neighbours in the table.
    while (words.length > 1 && join().length > room) words.shift();
    return join();
  }

  /**
   * A label for so many pixels. One that is only an outline ends in the text's number, which no other text has.
   * @param {number} at
   * @param {number} pixels
   */
  draw(at, pixels) {
    const [text, room] = [this.texts[at], Math.floor(pixels / characterWidth())];
    /** @param {Node[]} parts */
    const label = (...parts) => element("span", { class: "label", title: text }, ...parts);
    if (text.length <= room) return label(span("", text));
    for (const [index, form] of text.length <= LONGEST_REFORMED ? this.spelling.forms.entries() : []) {
      const short = form(text);
      if (short.length <= room && this.uses[index]().get(short) === 1) return label(span("", short));
    }
    const number = `#${at + 1}`;
    return label(span("", this.outline(at, room - number.length - 1)), span("tag", number));
  }
}

const characterWidth = lazy(() => byId("ruler").getBoundingClientRect().width / byId("ruler").textContent.length);

/** @param {string[]} names */
export const labelsOfNames = (names) => new Labels(names, NAMES);
/** @param {string[]} paths */
export const labelsOfPaths = (paths) => new Labels(paths, PATHS);

export const kernelLabels = labelsOfNames(columns.demangled.values.map(String));
export const fileLabels = labelsOfPaths(columns.file.values.map(String));
