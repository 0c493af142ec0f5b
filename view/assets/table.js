// The built-in view. A result's text only ever becomes text nodes and attribute values.

const MAX_COLUMNS = 12; // a row's record has the rest
const ROWS_AT_ONCE = 100;
const NAMING = ["id", "number", "name", "title", "login", "username", "label"];

const main = document.querySelector("main");
const problem = document.querySelector("#problem");
const collator = new Intl.Collator(undefined, { numeric: true });

function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const isNumber = (value) => typeof value === "number" || value instanceof ExactNumber;
const isNested = (value) => value !== null && typeof value === "object" && !isNumber(value);
const isObject = (value) => isNested(value) && !Array.isArray(value);
const isEmpty = (value) => value === undefined || value === null || value === "";
const member = (value, key) => isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
const metaOf = (result, key) => mcpView.parse(result._meta?.[`mcpmount/${key}`] ?? "{}");
const layoutOf = (result) => ({ ...metaOf(result, "table"), via: metaOf(result, "via") });

// labelOf returns the schema's words for a member, or else its name as words.
function labelOf(layout, prefix, key) {
  const { title, description } = member(layout.labels, prefix + key) ?? {};
  const words = key.replace(/([a-z\d])([A-Z][a-z])/g, (_, end, start) => `${end} ${start.toLowerCase()}`).replaceAll("_", " ").trim();
  const plain = words.replace(/^./, (first) => first.toUpperCase()).replace(/\b(id|url)\b/gi, (word) => word.toUpperCase());
  return { text: title || plain || key, hint: description };
}

// brief returns a value in one line.
function brief(value) {
  if (isEmpty(value)) return "";
  if (Array.isArray(value)) return value.slice(0, 20).map(brief).join(", ") + (value.length > 20 ? ", …" : "");
  if (!isObject(value)) return String(value);
  const key = ["name", "title", "login", "username", "label", "id"].find((name) => !isEmpty(member(value, name)));
  return key ? brief(value[key]) : count(Object.keys(value).length, "field");
}

// record returns an object's members, or an array's items. What lies deeper is made when it is opened.
function record(value, layout, prefix) {
  return el("dl", {}, Object.entries(value).flatMap(([key, inner]) => {
    const label = Array.isArray(value) ? { text: String(Number(key) + 1) } : labelOf(layout, prefix, key);
    const below = Array.isArray(value) ? prefix : `${prefix}${key}.`;
    return [el("dt", { title: label.hint }, label.text), el("dd", {}, detail(inner, layout, below))];
  }));
}

function detail(value, layout, prefix) {
  if (!isNested(value) || Object.keys(value).length === 0) {
    return el("p", { class: "text" }, isEmpty(value) || isNested(value) ? "—" : String(value));
  }
  return folded(Array.isArray(value) ? count(value.length, "item") : brief(value), () => record(value, layout, prefix));
}

function folded(summary, makeBody) {
  const fill = () => details.children.length === 1 && details.append(makeBody());
  const details = el("details", { toggle: fill }, el("summary", {}, summary));
  return details;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const heading = (text) => el("h1", { tabindex: "-1" }, text || "Result");

// pathOf returns the keys that lead to the list.
const pathOf = (layout) => (layout.list?.match(/(?:\\.|[^.\\])+/g) ?? []).map((key) => key.replace(/\\(.)/g, "$1"));

// around returns the members of an object other than the list at path.
function around(value, [key, ...below]) {
  if (!isObject(value) || key === undefined) return {};
  const { [key]: inner, ...others } = value;
  const rest = around(inner, below);
  return Object.keys(rest).length ? { ...value, [key]: rest } : others;
}

// rowsOf returns the list in a result, or undefined. A value that is no object becomes one.
function rowsOf(data, layout) {
  const list = !Array.isArray(data) && layout.isList ? pathOf(layout).reduce(member, data) : data;
  return Array.isArray(list) ? list.map((row) => isObject(row) ? row : { value: row }) : undefined;
}

// columnsOf returns the members that have a value in some row. Those that name it
// come first. URLs come last, after what is false or 0 in every row.
function columnsOf(rows) {
  const samples = new Map();
  for (const row of rows) {
    for (const key of Object.keys(row)) if (!samples.has(key) && brief(row[key]) !== "") samples.set(key, row[key]);
  }
  const rank = (key) => {
    if (NAMING.includes(key.toLowerCase())) return 0;
    if (/^https?:/.test(brief(samples.get(key)))) return 3;
    return rows.some((row) => member(row, key)) ? 1 : 2;
  };
  return [...samples].map(([key, sample]) => ({ key, rank: rank(key), isNumeric: isNumber(sample) })).sort((a, b) => a.rank - b.rank);
}

function sorted(rows, { key, sign }) {
  const keyed = rows.map((row) => ({ row, value: isNumber(member(row, key)) ? row[key] : brief(member(row, key)) }));
  const kind = (value) => isNumber(value) ? 0 : value === "" ? 2 : 1; // empty cells stay last
  const order = (a, b) => isNumber(a) ? ExactNumber.compare(a, b) : collator.compare(a, b);
  keyed.sort((a, b) => kind(a.value) - kind(b.value) || sign * order(a.value, b.value));
  return keyed.map(({ row }) => row);
}

// argumentsFor returns those of the operation that gets a row, or undefined if the row does not tell them.
function argumentsFor(row, { opens, arguments: given }) {
  if (!opens) return undefined;
  const fold = (name) => name.toLowerCase().replace(/[^a-z\d]/g, "");
  const fromField = opens.fields.map((field) => row[Object.keys(row).find((key) => fold(key) === field)]);
  const segments = String(row.url ?? row.self ?? row.href ?? "").replace(/\/?([?#].*)?$/, "").split("/");
  const fromURL = segments.at(-2) === opens.collection ? decodeURIComponent(segments.at(-1)) : undefined;
  const key = [...fromField, fromURL].find((value) => !isEmpty(value) && !isNested(value));
  if (key === undefined) return undefined;
  const inherited = Object.entries(opens.inherited).map(([name, from]) => [name, given?.[from]]);
  return { ...Object.fromEntries(inherited), [opens.argument]: key };
}

// busy runs one piece of work at a time, and shows why it failed.
async function busy(work) {
  if (main.ariaBusy === "true") return;
  main.ariaBusy = "true";
  problem.textContent = "";
  try {
    await work();
  } catch (error) {
    problem.textContent = error.message;
  } finally {
    main.ariaBusy = "false";
  }
}

// fetchResult calls a tool. The host knows only those that are listed, so search runs the others.
async function fetchResult(layout, tool, args) {
  const runner = member(layout.via, tool);
  const result = await (runner ? mcpView.callTool(runner, { name: tool, arguments: args }) : mcpView.callTool(tool, args));
  if (result.isError) throw new Error(result.text);
  return result;
}

// fingerprint is equal for two results with the same rows.
const fingerprint = (result) => JSON.stringify(rowsOf(result.data, layoutOf(result)));

class Table {
  shown = ROWS_AT_ONCE;
  order; // {key, sign}, once a column is chosen

  constructor(rows, result, layout) {
    this.rows = rows;
    this.layout = layout;
    this.others = around(result.data, pathOf(layout)); // each as the newest page that had it
    this.last = { text: fingerprint(result), layout }; // the newest page
    this.prefix = layout.list ? `${layout.list}.` : "";
  }

  get isPartial() {
    const { layout } = this.last;
    return !this.hasEnded && (layout.total ? this.rows.length < layout.total : layout.hasMore || Boolean(layout.next));
  }

  // render draws the table, and gives the focus to the element with that data-focus.
  render(focus) {
    const all = columnsOf(this.rows);
    const columns = all.slice(0, MAX_COLUMNS);
    const rows = (this.order ? sorted(this.rows, this.order) : this.rows).slice(0, this.shown);
    const table = el("table", {},
      el("thead", {}, el("tr", {}, columns.map((column, i) => this.head(column, i)))),
      el("tbody", {}, rows.map((row, i) => this.row(row, i, columns))));
    const scroller = el("div", { class: "scroller", role: "region", "aria-label": "Rows", tabindex: "0" }, table);
    const hasMore = this.shown < this.rows.length || (this.isPartial && this.last.layout.next);
    const before = main.querySelector(".scroller");
    const position = [before?.scrollLeft ?? 0, before?.scrollTop ?? 0];
    main.replaceChildren(el("header", {}, heading(this.layout.title)), rows.length ? scroller : "", el("footer", {},
      el("p", { class: "note", role: "status" }, this.status(rows.length, all.length - columns.length)),
      hasMore && el("button", { click: () => busy(() => this.showMore()) }, "Show more")));
    if (Object.keys(this.others).length) main.append(record(this.others, this.layout, ""));
    scroller.scrollTo(...position);
    if (focus) (main.querySelector(`[data-focus="${focus}"]`) ?? scroller).focus();
  }

  status(shown, hiddenColumns) {
    const total = this.isPartial ? this.last.layout.total : this.rows.length;
    const notes = [total && shown < total ? `${shown} of ${count(total, "row")}` : count(shown, "row")];
    if (this.isPartial && !total) notes.push(this.last.layout.hasMore ? "there are more" : "there may be more");
    if (this.isPartial && this.order) notes.push(`only the ${this.rows.length} loaded are sorted`);
    if (hiddenColumns) notes.push(`open a row for ${count(hiddenColumns, "more field")}`);
    return notes.join("; ");
  }

  head({ key, isNumeric }, i) {
    const { text, hint } = labelOf(this.layout, this.prefix, key);
    const sign = this.order?.key === key ? this.order.sign : 0;
    const click = () => {
      this.order = { key, sign: -sign || 1 };
      this.render(`column${i}`);
    };
    return el("th", { scope: "col", class: isNumeric && i > 0 && "number", "aria-sort": sign && (sign > 0 ? "ascending" : "descending") },
      el("button", { "data-focus": `column${i}`, title: hint, click }, text));
  }

  row(row, i, columns) {
    const cells = columns.map(({ key, isNumeric }, n) => {
      const text = brief(member(row, key)).slice(0, 200);
      if (n === 0) return el("td", {}, el("button", { "data-focus": `row${i}` }, text || "Open"));
      return el("td", { class: isNumeric && "number" }, text);
    });
    return el("tr", { click: () => busy(() => this.open(row, i)) }, cells);
  }

  async showMore() {
    const firstNew = Math.min(this.shown, this.rows.length);
    if (this.shown >= this.rows.length) await this.fetchPage();
    this.shown = firstNew + ROWS_AT_ONCE;
    this.render(`row${firstNew}`);
  }

  async fetchPage(mayRepeat = true) {
    const result = await fetchResult(this.layout, this.layout.tool, this.last.layout.next);
    const page = { text: fingerprint(result), layout: layoutOf(result) };
    const rows = rowsOf(result.data, page.layout) ?? [];
    const isRepeat = page.text === this.last.text;
    this.last = page;
    this.others = { ...this.others, ...around(result.data, pathOf(page.layout)) };
    // Pages may count from 0 or from 1, so the page numbered 1 may be the one that is shown.
    if (isRepeat && mayRepeat && page.layout.next) return this.fetchPage(false);
    if (!isRepeat) this.rows = this.rows.concat(rows);
    this.hasEnded = isRepeat || (rows.length === 0 && !page.layout.hasMore);
  }

  async open(row, i) {
    const args = argumentsFor(row, this.layout);
    const result = args && await fetchResult(this.layout, this.layout.opens.tool, args);
    const body = result ? bodyOf(result, layoutOf(result)) : record(row, this.layout, this.prefix);
    const back = el("button", { click: () => this.render(`row${i}`) }, "Back");
    const title = heading(brief(row));
    main.replaceChildren(el("header", {}, back, title), body);
    title.focus();
  }
}

function bodyOf({ data, text }, layout) {
  if (isNested(data)) return record(data, layout, "");
  return el("p", { class: "text" }, typeof data === "string" ? data : text);
}

function show(result) {
  const layout = layoutOf(result);
  const rows = rowsOf(result.data, layout);
  problem.textContent = result.isError ? result.text : "";
  if (result.isError) main.replaceChildren();
  // Through search, the table also gets the results of tools that no rule gave it.
  else if (!layout.tool) main.replaceChildren(folded("Result", () => bodyOf(result, layout)));
  else if (rows) new Table(rows, result, layout).render();
  else main.replaceChildren(el("header", {}, heading(layout.title)), bodyOf(result, layout));
}

addEventListener("keydown", (event) => event.key === "Escape" && main.querySelector("header button")?.click());
await mcpView.connect({ onResult: show, readNumber: (text) => new ExactNumber(text) });
