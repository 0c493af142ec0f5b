// The list of entries, its search, and the address that names the chosen one: #tools/getPet.

const ROWS_AT_ONCE = 300;
const SEARCH_PAUSE = 150; // milliseconds without a key

const KINDS = [
  { id: "tools", title: "Tools", entry: toolEntry, lists: [["tools/list", "tools"]] },
  { id: "resources", title: "Resources", entry: resourceEntry, lists: [["resources/list", "resources"], ["resources/templates/list", "resourceTemplates"]] },
  { id: "prompts", title: "Prompts", entry: promptEntry, lists: [["prompts/list", "prompts"]] },
].map((kind) => ({ ...kind, entries: [], views: new Map() })); // views outlive the lists, and with them what was typed

let kind = KINDS[0], matches = [], shown = [], selected;
let searching; // the latest search, which ends once its matches are shown

function setEntries(each, items) {
  each.entries = items.map(each.entry).map((made) => ({
    ...made,
    key: made.key ?? made.name,
    words: [made.name, made.title, made.method, made.address, made.about, ...made.badges.map(([text]) => text)].join(" ").toLowerCase(),
  }));
}

function forgetResults() {
  for (const each of KINDS) for (const view of each.views.values()) if (!view.isRunning()) fill(view.output);
}

// viewOf makes a view anew if its definition has changed, with the value and the result of the last.
// A view that is running, or whose text cannot be read, stays.
function viewOf(entry) {
  const last = kind.views.get(entry.key);
  if (last && (last.isRunning() || isSame(last.definition, entry.definition))) return last;
  const draft = last && tryRead(last.field);
  if (last && !draft) return last;
  const view = detailView(entry, () => client);
  if (last) {
    view.field.write(draft.value);
    view.output.append(...last.output.children);
  }
  kind.views.set(entry.key, view);
  return view;
}

const deletes = (entry) => entry.method === "DELETE";

// firstMatch is the entry to open when none has been chosen. Unless it was searched for, it is not a DELETE.
const firstMatch = () => (!$("search").value.trim() && matches.find((entry) => !deletes(entry))) || matches[0];

// find returns the entries for a query: one of that name, those that the server's search ranks, and those that have its words.
async function find(query) {
  const { id, entries } = kind, words = query.toLowerCase().split(/\s+/);
  const hits = ({ name }) => words.filter((word) => name.toLowerCase().includes(word)).length;
  if (!query) return entries;
  const literal = entries.filter((entry) => words.every((word) => entry.words.includes(word)))
    .sort((a, b) => hits(b) - hits(a) || deletes(a) - deletes(b));
  if (id !== "tools") return literal;
  const params = { name: "search_tools", arguments: { query, limit: 50 } };
  const result = await client.request("tools/call", params, { tools: "search" }).catch(() => undefined); // the words alone must do then
  const ranked = (result?.structuredContent?.tools ?? []).flatMap(({ name }) => entries.filter((entry) => entry.name === name));
  return [...new Set([...literal.filter((entry) => entry.name.toLowerCase() === query.toLowerCase()), ...ranked, ...literal])];
}

// search shows the matches for the box, and then calls done, unless a later search has begun.
function search(done, wait = 0) {
  const own = searching = (async () => {
    await (wait ? pause(wait) : undefined);
    const found = own === searching && await find($("search").value.trim());
    if (own !== searching) return;
    matches = found;
    done();
  })();
}

const addressParts = () => location.hash.slice(1).split("/").map(percentDecoded);

// followAddress shows what the fragment names.
function followAddress() {
  const [id] = addressParts();
  kind = KINDS.find((each) => each.id === id) ?? KINDS.find((each) => each.entries.length) ?? KINDS[0];
  tabs($("kinds"), KINDS.map((each) => [each.title, " ", el("small", null, `${each.entries.length}`)]), KINDS.indexOf(kind), (i) => {
    kind = KINDS[i];
    search(() => { showList(firstMatch()); remember("pushState"); });
  });
  search(() => {
    const [, key] = addressParts(); // a row may have been chosen during the search
    const named = kind.entries.find((entry) => entry.key === key);
    showList(key ? named : firstMatch());
    if (key && !named) fill($("detail"), el("p.notice.warn", null, `None of the ${kind.id} that you may see is called ${key}.`));
  });
}

function remember(how) {
  const fragment = `#${kind.id}${selected ? `/${encodeURIComponent(selected.key)}` : ""}`;
  if (fragment !== location.hash) history[how](null, "", fragment);
}

function rowOf(entry) {
  const onclick = () => {
    select(entry);
    remember("pushState");
    if (matchMedia("(max-width: 800px)").matches) $("detail").scrollIntoView();
  };
  return entry.row ??= el("div", { role: "option", id: newID(), "aria-selected": "false", onclick },
    el("code", null, entry.name), entry.method && badge(entry.method, entry.method),
    el("span.hint", null, (entry.title || entry.about || entry.address || "").split("\n", 1)[0]));
}

function showRows(count, chosen) {
  shown = matches.filter((entry, i) => i < count || entry === chosen);
  fill($("list"), shown.map(rowOf));
  const left = matches.length - shown.length;
  if (left) fill($("none"), button(`Show more (${left} left)`, () => showRows(count + ROWS_AT_ONCE, selected)));
  else fill($("none"), !matches.length && (kind.entries.length ? "Nothing matches." : `There are no ${kind.id} for you here.`));
}

function showList(chosen) {
  $("search").placeholder = `Search ${kind.id}`;
  $("cost").hidden = kind.id !== "tools";
  showRows(ROWS_AT_ONCE, chosen);
  select(chosen);
}

function select(entry) {
  const list = $("list"), row = entry && rowOf(entry), node = entry && viewOf(entry).node;
  selected?.row.setAttribute("aria-selected", false);
  selected = entry;
  if (!node || node.parentNode !== $("detail")) fill($("detail"), node); // moving it would take the focus away
  if (!entry) return list.removeAttribute("aria-activedescendant");
  row.setAttribute("aria-selected", true);
  list.setAttribute("aria-activedescendant", row.id);
  scrollToSelected();
}

function scrollToSelected() {
  const list = $("list"), row = selected?.row;
  if (row) list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
}

// The matches may come late. By then a person who has left the box is at work on what is selected.
$("search").oninput = () => search(() => {
  showList(document.activeElement === $("search") ? firstMatch() : selected);
  remember("replaceState");
}, SEARCH_PAUSE);
$("search").onkeydown = $("list").onkeydown = async (event) => {
  const keys = ["Enter", "ArrowDown", "ArrowUp", ...(event.target === $("list") ? ["Home", "End"] : [])];
  if (!keys.includes(event.key)) return;
  event.preventDefault();
  await searching;
  const at = shown.indexOf(selected);
  const to = shown[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: shown.length - 1 }[event.key]];
  if (event.key === "Enter") [...$("detail").querySelectorAll("form :is(input, select, textarea, .primary)")].find((control) => control.offsetParent)?.focus();
  if (!to) return;
  select(to);
  remember("replaceState");
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  $("search").select();
});
addEventListener("hashchange", () => { $("search").value = ""; followAddress(); });
