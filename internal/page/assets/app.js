// Connects, lists what this caller may see, and keeps that up to date.

const RELISTEN_PAUSE = 3000;

let client, capabilities, listening, loads = 0;

// listTools returns every tool, and what a model pays for the list that it gets.
async function listTools(asking) {
  const listed = await asking.list("tools/list", "tools");
  const paid = `A model reads ${cost(JSON.stringify(listed))} for its list`;
  if (!listed.some((tool) => tool.name === "search_tools")) return [listed, `${paid}.`];
  const all = await asking.list("tools/list", "tools", { tools: "all" });
  const names = new Set(all.map((tool) => tool.name));
  return [[...all, ...listed.filter((tool) => !names.has(tool.name))], `${paid} of ${listed.length} tools, and searches for the others.`];
}

async function listKind(asking, each) {
  if (!capabilities?.[each.id]) return [[]];
  if (each.id === "tools") return listTools(asking);
  return [(await Promise.all(each.lists.map(([method, member]) => asking.list(method, member)))).flat()];
}

// loadLists returns the first failure, if there is one. A list that fails is left as onFailure says.
async function loadLists(onFailure) {
  const load = ++loads;
  const outcomes = await Promise.allSettled(KINDS.map((each) => listKind(client, each)));
  if (load !== loads) return undefined;
  KINDS.forEach((each, i) => {
    if (outcomes[i].value || onFailure === "empty") setEntries(each, outcomes[i].value?.[0] ?? []);
  });
  $("cost").textContent = outcomes[0].value?.[1] ?? "";
  followAddress();
  return outcomes.find((outcome) => outcome.reason)?.reason;
}

async function connect() {
  const asking = client = new Client(credentials);
  listening?.abort();
  setState("Connecting…", "");
  let failure;
  const server = await asking.connect().catch((error) => { failure = error; });
  if (asking !== client) return; // the credentials have changed since
  capabilities = server?.capabilities;
  const listFailure = await loadLists("empty");
  await searching;
  if (asking !== client) return;
  failure ??= listFailure;

  const info = server?.serverInfo ?? {};
  document.title = $("name").textContent = info.title || info.name || "MCP server";
  $("version").textContent = info.version ?? "";
  say($("about"), [info.description, server?.instructions].filter(Boolean).join("\n"));
  setState(!server ? "Not connected" : credentials === grant ? "Signed in" : "Connected", server ? "good" : "bad");
  showRefusal(failure);
  showSetup(info.name, (wantsToken || credentials.token !== "") && !signInRefusal); // with an authorization server, clients sign in by themselves
  $("browser").hidden = !server;
  scrollToSelected();
  followChanges();
}

function showRefusal(failure) {
  const isExpected = failure?.status === 401 && !credentials.token;
  say($("problem"), failure && !isExpected && explain(failure));
  const canSignIn = challengeParameter(failure, "resource_metadata");
  fill($("sign-in"), canSignIn && [el("h2", null, "Sign in to see what this server offers"), signInForm(failure)]);
  $("sign-in").hidden = !canSignIn;
  if (!asksForAccess(failure)) return;
  noteRefusal(failure);
  if (!canSignIn) openTokenForm(true);
}

// followChanges holds a stream while the page is in sight: a browser has only six connections to a host.
async function followChanges() {
  listening?.abort();
  if (document.hidden || !KINDS.some((each) => capabilities?.[each.id]?.listChanged)) return;
  const { signal } = listening = new AbortController();
  const reload = () => {
    if (selected) remember("replaceState"); // so that the same entry stays open
    loadLists("keep");
  };
  while (!signal.aborted) {
    const failure = await client.listen(reload, signal).catch((error) => error);
    if (failure?.status >= 400 && failure.status < 429) return;
    await pause(RELISTEN_PAUSE, signal).then(reload, () => {});
  }
}

function start() {
  $("url").textContent = ENDPOINT;
  copies($("copy-url"), $("url"));
  copies($("copy-setup"), $("setup-text"));
  showSetup(undefined, false);
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && capabilities) loadLists("keep");
    followChanges();
  });
  connect();
}

if (handOverAnswer()) fill(document.body, el("p", null, "You can close this window, and go on in the one that opened it."));
else start();
