// JSON, with the numbers that JavaScript would round left as they were written.

const MAX_COLOURED = 200_000; // characters; more would take a browser seconds to lay out
const MAX_SHOWN = 1_000_000;

// A token of valid JSON: a string, with its colon if it is a name; an empty pair of brackets; a mark; or a literal.
const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[[{]\s*[\]}]|[[\]{},]|[^\s[\]{},]+/g;

const keepDigits = (_, value, context) =>
  typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;

const parseJSON = (text) => /\d{16}/.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);

function refuseRounded(_, value) {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new Error("this browser cannot send so large a number exactly");
  return value;
}

// refuseRepeatedNames takes valid JSON. Of two properties with one name, JSON.parse keeps only the last.
function refuseRepeatedNames(text) {
  const openObjects = [];
  for (const [token, string, colon] of text.matchAll(JSON_TOKEN)) {
    if (token === "{") openObjects.push(new Set());
    if (token === "}") openObjects.pop();
    if (!colon) continue;
    const names = openObjects.at(-1), name = JSON.parse(string);
    if (names.has(name)) throw new Error(`${string} is there twice`);
    names.add(name);
  }
}

// parseInput is parseJSON for what a person typed, which must be sent whole or not at all.
function parseInput(text) {
  const value = JSON.parse(text, JSON.rawJSON ? keepDigits : refuseRounded);
  refuseRepeatedNames(text);
  return value;
}

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);
const isNumber = (value) => typeof value === "number" || JSON.isRawJSON?.(value) === true;
const numberOf = (value) => isNumber(value) ? Number(JSON.stringify(value)) : undefined;
const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const asText = (value) => typeof value === "string" ? value : JSON.stringify(value);

function isJSON(text) {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

// pretty indents and colours valid JSON, token by token.
function pretty(text) {
  const nodes = [];
  let depth = 0;
  const line = () => "\n" + "  ".repeat(Math.min(depth, 40));
  for (const [token, string, colon] of text.matchAll(JSON_TOKEN)) {
    if (colon) nodes.push(el("span.key", null, string), ": ");
    else if (string) nodes.push(el("span.string", null, string));
    else if (token === ",") nodes.push("," + line());
    else if (token === "{" || token === "[") { depth++; nodes.push(token + line()); }
    else if (token === "}" || token === "]") { depth--; nodes.push(line() + token); }
    else if (/^[[{]/.test(token)) nodes.push(token[0] + token.at(-1));
    else nodes.push(el("span.literal", null, token));
  }
  return nodes;
}

// codeBlock shows text, with a button that copies all of it.
function codeBlock(text) {
  const shown = text.length <= MAX_COLOURED && isJSON(text) ? pretty(text) : text.slice(0, MAX_SHOWN);
  const pre = el("pre", { tabindex: 0 }, shown);
  return el("div.code", null, pre, copies(el("button", { type: "button" }, "Copy"), pre, () => text),
    text.length > MAX_SHOWN && el("p.hint", null, `This is the start of ${text.length.toLocaleString("en")} characters. Copy takes them all.`));
}

// folded shows value as JSON, once it is opened.
function folded(title, value) {
  const details = el("details", { ontoggle() { if (details.children.length === 1) details.append(codeBlock(JSON.stringify(value))); } },
    el("summary", null, title));
  return details;
}
