// One spelling for all the ways in which demanglers write a name, as in `support/names/key.rs`.

/** @type {Record<string, string>} The types whose numbers C++ writes with a suffix. */
const LITERAL_SUFFIXES = {
  int: "",
  "unsigned int": "u",
  long: "l",
  "unsigned long": "ul",
  "long long": "ll",
  "unsigned long long": "ull",
};

/** The words that go on with a type after a space. Any other word there starts a name, after its return type. */
const TYPE_WORDS =
  "const|volatile|restrict|char|short|int|long|double|__int128|_Complex|complex|_BitInt|vector|__vector|namespace|type|noexcept|AS\\d+";
const AFTER_RETURN_TYPE = new RegExp(
  ` (?=(?!(?:${TYPE_WORDS})\\b)\\w|\\(anonymous)(?<=(?:[\\w)]|[^ ]>)[*&]* )(?<!operator )`,
);

/**
 * Without quotes, and without what marks the symbol of a kernel's descriptor.
 * @param {string} text
 */
export const unwrapped = (text) =>
  text
    .trim()
    .replace(/^(["'`])(.+)\1$/s, "$2")
    .replace(/(?:[.@]kd|\[clone ?\.kd\]|\(\.kd\))$/, "")
    .trim();

/** @param {string} name */
function withoutReturnTypes(name) {
  if (!AFTER_RETURN_TYPE.test(name)) return name;
  const isSignature = name.endsWith(")") || name.includes("<");
  // The text so far of the current item, in each open bracket.
  const items = [{ before: "", text: "" }];
  // A `<` after a space or an operand compares.
  const separator = new RegExp(`(${AFTER_RETURN_TYPE.source}|(?<![ )<])<|(?<=operator\\(\\))<|[>(){},])`);
  for (const [at, token] of name.split(separator).entries()) {
    const item = items[items.length - 1];
    if (at % 2 === 0) {
      item.text += token;
    } else if (token === " " && item.text && (isSignature || items.length > 1)) {
      item.text = "";
    } else if (token === "," && items.length > 1) {
      Object.assign(item, { before: `${item.before}${item.text},`, text: "" });
    } else if (/^[<({]$/.test(token)) {
      items.push({ before: token, text: "" });
    } else if (/^[>)}]$/.test(token) && items.length > 1) {
      items.pop();
      items[items.length - 1].text += item.before + item.text + token;
    } else {
      item.text += token;
    }
  }
  return items.map(({ before, text }) => before + text).join("");
}

/** @param {string} digits What LLVM writes for the number that GNU counts from 1. */
const closureNumber = (digits) => (digits ? Number(digits) + 2 : 1);

/**
 * LLVM's `'lambda0'(int)` is GNU's `{lambda(int)#2}`.
 * @param {string} name
 */
function withGnuLambdas(name) {
  /** @type {string[]} */
  const closings = [];
  return name.replace(/'lambda(\d*)'\(|[()]/g, (token, /** @type {string | undefined} */ digits) => {
    if (token === ")") return closings.pop() ?? token;
    closings.push(digits === undefined ? ")" : `)#${closureNumber(digits)}}`);
    return digits === undefined ? token : "{lambda(";
  });
}

/**
 * The name without spaces and return types, and otherwise as GNU's demangler spells it. It may be cut off anywhere.
 * @param {string} name
 */
export function nameKey(name) {
  const plain = name
    .replace(/^(?:typeinfo ?name ?for ?)?(?:__global__ )?(?:void )?/, "")
    .replace(/ \[clone (\.[^\]]*)\]| \((\.\w[^()]*?)(?:\.kd)?\)$/g, "$1$2")
    .replace(/\(([a-z ]+)\)(-?\d+)/g, (cast, type, number) => {
      if (type === "bool" && /^[01]$/.test(number)) return String(number === "1");
      return Object.hasOwn(LITERAL_SUFFIXES, type) ? number + LITERAL_SUFFIXES[type] : cast;
    });
  const key = withoutReturnTypes(plain)
    .replace(/\bauto:\d+/g, "auto")
    .replace(/\((\d\w*)\)(?<!vector\(\w+\))/g, "$1")
    .replace(/\bvector\[(\d+)\]/g, "__vector($1)")
    .replace(/\bstd::nullptr_t\b|\bnullptr\b(?<!decltype\(nullptr)/g, "decltype(nullptr)")
    .replace(/\bstd::string\b/g, "std::basic_string<char,std::char_traits<char>,std::allocator<char>>")
    .replace(/\b__bf16\b/g, "std::bfloat16_t")
    .replace(/\s/g, "")
    // Some demanglers leave the comma before an empty pack.
    .replace(/,(?:(?=[,>)}])|(?<=[<(],))/g, "");
  if (!key.includes("'")) return key;
  return withGnuLambdas(key)
    .replace(/'unnamed(\d*)'/g, (_, digits) => `{unnamedtype#${closureNumber(digits)}}`)
    .replace(/'(?:l[a-z]*\d*'?)?$/, "{lambda");
}
