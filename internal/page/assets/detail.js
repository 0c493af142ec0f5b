// One entry: what it is, and a form that runs it.

const MAX_LOG_LINES = 200;

// run sends a request, and shows its progress, questions and result in output.
async function run(client, [method, params, headers], output, signal) {
  const began = performance.now();
  const title = el("h3", null, "Running");
  const bar = el("progress", { "aria-label": "Progress" });
  const doing = el("span.hint");
  const status = el("div.row", { role: "status" }, title, bar, doing);
  const log = el("div.hint", { role: "log", hidden: "" });
  const own = el("div.stack.run", null, status, log); // output may be emptied before this run ends
  fill(output, own);
  status.scrollIntoView({ block: "nearest" });

  const notify = ({ method, params }) => {
    if (method === "notifications/progress") {
      if (params.total > 0) bar.value = params.progress / params.total;
      doing.textContent = params.message ?? `${params.progress}`;
    } else if (method === "notifications/message") {
      log.hidden = false;
      log.append(el("p", null, el("code", null, `${params.level}: ${asText(params.data)}`)));
      if (log.children.length > MAX_LOG_LINES) log.firstChild.remove();
    }
  };
  const onTask = (task) => {
    title.textContent = "Running as a task";
    doing.textContent = task.statusMessage ?? "";
  };
  let waited = 0, last;
  const ask = async (question) => {
    const asked = performance.now();
    status.hidden = true;
    try {
      const answer = await askPerson(question, own, signal, isSame(question, last?.question) ? last.answer.content : undefined);
      last = { question, answer };
      return answer;
    } finally {
      status.hidden = false;
      waited += performance.now() - asked;
    }
  };
  const finish = (outcome, tone, blocks = [], read = "") => {
    const facts = [`${Math.round(performance.now() - began - waited)} ms`, read && `a model reads ${cost(read)}`].filter(Boolean);
    fill(status, el("h3", null, "Result"), badge(outcome, tone), el("span.hint", null, facts.join(" · ")));
    own.append(...blocks);
    own.scrollIntoView({ block: "nearest" });
  };
  try {
    const result = await client.call(method, params, { headers, signal, notify, ask, onTask });
    finish(result.isError ? "Error" : "OK", result.isError ? "bad" : "good", resultBlocks(result), textOf(result));
  } catch (failure) {
    if (signal.aborted) finish("Cancelled", "warn", [el("p.hint", null, "What had been done by then stays done.")]);
    else finish("Failed", "bad", [el("p.notice.bad", null, explain(failure)), remedies(failure)].filter(Boolean));
  }
}

// detailView returns the view of an entry. It runs with whatever client() then returns.
function detailView(entry, client) {
  const complaint = el("span.bad", { role: "alert", hidden: "" });
  const field = entry.field(complaint);
  const output = el("div.stack.output");
  const submit = el(entry.danger ? "button.primary.danger" : "button.primary", null, entry.verb);
  let running;
  const cancel = button("Cancel", () => running.abort(), { hidden: "" });
  const setRunning = (controller) => {
    running = controller;
    submit.setAttribute("aria-disabled", !!running);
    cancel.hidden = !running;
  };
  const form = el("form.stack", {
    ...AS_TYPED,
    onkeydown(event) {
      if (event.key !== "Enter") return;
      const isShortcut = event.ctrlKey || event.metaKey;
      if (isShortcut || (event.repeat && !event.target.matches("textarea"))) event.preventDefault();
      if (isShortcut && !event.repeat) form.requestSubmit();
    },
    async onsubmit(event) {
      event.preventDefault();
      if (running) return;
      fill(output);
      const values = orComplain(() => field.read(true), form, complaint);
      if (!values) return;
      setRunning(new AbortController());
      await run(client(), entry.request(values), output, running.signal);
      if ([document.body, cancel].includes(document.activeElement)) submit.focus({ preventScroll: true });
      setRunning(undefined);
    },
  }, field.node, el("div.row.actions", null, submit, cancel, complaint));
  const node = el("div.stack", null,
    el("div.stack.intro", null,
      el("div.row", null, el("h2", null, entry.name), entry.badges.map(([text, tone]) => badge(text, tone))),
      entry.address && el("div.row", null, entry.method && badge(entry.method, entry.method), el("code", null, entry.address)),
      entry.title && !entry.about?.startsWith(entry.title) && el("p", null, entry.title),
      entry.about && el("p.prose", null, entry.about)),
    form, output, folded("Definition", entry.definition));
  return { node, field, output, definition: entry.definition, isRunning: () => !!running };
}
