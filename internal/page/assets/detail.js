// One tool, resource or prompt: what it is, and a form that runs it.
//
// An entry holds what the list and the view show, and two functions:
// field makes its form, and request turns the form's value into a request.

const stringsSchema = (list) => ({
  type: "object",
  properties: Object.fromEntries(list.map(({ name, description }) => [name, { type: "string", description }])),
  required: list.filter((item) => item.required).map((item) => item.name),
});
const stringsField = (list) => objectField(stringsSchema(list), {});

function toolEntry(tool) {
  const route = /^([A-Z]+) (\/.*)$/.exec(tool._meta?.["mcpmount/route"] ?? "");
  const hints = tool.annotations ?? {};
  const tags = tool._meta?.["mcpmount/tags"];
  const danger = !hints.readOnlyHint && hints.destructiveHint === true;
  return {
    name: tool.name,
    title: tool.title ?? hints.title,
    about: (route ? tool.description?.replace("HTTP: " + route[0], "") : tool.description)?.trim(),
    method: route?.[1],
    address: route?.[2],
    badges: [hints.readOnlyHint && ["read-only", "good"], danger && ["destructive", "bad"], ...(Array.isArray(tags) ? tags : []).map((tag) => [tag])].filter(Boolean),
    danger,
    verb: "Run",
    definition: tool,
    field: () => argumentsField(tool.inputSchema ?? {}),
    request: (values) => ["tools/call", { name: tool.name, arguments: values }, paramHeaders(tool.inputSchema, values)],
  };
}

// expand fills in an RFC 6570 template with strings.
function expand(template, values) {
  return template.replace(/\{([+#./;?&]?)([^}]*)\}/g, (_, operator, list) => {
    const encode = /[+#]/.test(operator) ? encodeURI : (text) => encodeURIComponent(text).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);
    const parts = variables(list).filter((name) => Object.hasOwn(values, name)).map((name) => (/[;?&]/.test(operator) ? `${name}=` : "") + encode(values[name]));
    const separator = { "": ",", "+": ",", "#": ",", "?": "&" }[operator] ?? operator;
    return parts.length ? operator.replace("+", "") + parts.join(separator) : "";
  });
}

const variables = (list) => list.split(",").map((name) => name.replace(/\*$|:\d+$/, ""));

function resourceEntry(resource) {
  const template = resource.uriTemplate;
  const blanks = [...(template ?? "").matchAll(/\{([+#./;?&]?)([^}]*)\}/g)]
    .flatMap(([, operator, list]) => variables(list).map((name) => ({ name, required: !/[;?&#]/.test(operator) })));
  return {
    key: template ?? resource.uri,
    name: resource.name || template || resource.uri,
    title: resource.title,
    about: resource.description,
    address: template ?? resource.uri,
    badges: [template && ["template"], resource.mimeType && [resource.mimeType]].filter(Boolean),
    verb: "Read",
    definition: resource,
    field: () => stringsField(blanks),
    request: (values) => ["resources/read", { uri: template ? expand(template, values) : resource.uri }],
  };
}

function promptEntry(prompt) {
  return {
    name: prompt.name,
    title: prompt.title,
    about: prompt.description,
    badges: [],
    verb: "Get",
    definition: prompt,
    field: () => stringsField(prompt.arguments ?? []),
    request: (values) => ["prompts/get", { name: prompt.name, arguments: values }],
  };
}

const MAX_LOG_LINES = 200;

// run sends a request, and shows its progress, questions and result in output.
async function run(client, [method, params, headers], output, signal) {
  const began = performance.now();
  const bar = el("progress", { "aria-label": "Progress" });
  const doing = el("span.hint");
  const status = el("div.row", { role: "status" }, el("h3", null, "Running"), bar, doing);
  const log = el("div.hint", { role: "log", hidden: "" });
  fill(output, status, log);
  let waited = 0;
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
  const ask = async (question) => {
    const asked = performance.now();
    status.hidden = true;
    try {
      return await askPerson(question, output, signal);
    } finally {
      status.hidden = false;
      waited += performance.now() - asked;
    }
  };
  const finish = (outcome, tone, ...blocks) => {
    fill(status, el("h3", null, "Result"), badge(outcome, tone), el("span.hint", null, `${Math.round(performance.now() - began - waited)} ms`));
    output.append(...blocks);
    status.scrollIntoView({ block: "nearest" });
  };
  try {
    const result = await client.call(method, params, { headers, signal, notify, ask });
    finish(result.isError ? "Error" : "OK", result.isError ? "bad" : "good", ...resultBlocks(result));
  } catch (failure) {
    if (signal.aborted) return finish("Cancelled", "warn");
    finish("Failed", "bad", el("p.notice.bad", null, explain(failure)));
    return failure;
  }
}

// detailView returns the view of an entry. It runs with whatever client() then
// returns, and passes a failure to failed.
function detailView(entry, client, failed) {
  const field = entry.field();
  const output = el("div.stack.output");
  const complaint = el("span.bad", { role: "alert", hidden: "" });
  const submit = el(entry.danger ? "button.primary.danger" : "button.primary", null, entry.verb);
  let running;
  const cancel = el("button", { type: "button", hidden: "", onclick: () => running.abort() }, "Cancel");
  const setRunning = (controller) => {
    running = controller;
    submit.setAttribute("aria-disabled", !!running);
    cancel.hidden = !running;
  };
  const form = el("form.stack", {
    novalidate: "",
    onkeydown(event) {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      form.requestSubmit();
    },
    async onsubmit(event) {
      event.preventDefault();
      const values = !running && readOrComplain(field, complaint);
      if (!values) return;
      const request = entry.request(values);
      setRunning(new AbortController());
      const failure = await run(client(), request, output, running.signal);
      if ([document.body, cancel].includes(document.activeElement)) submit.focus({ preventScroll: true });
      setRunning(undefined);
      if (failure) failed(failure);
    },
  }, field.node.children.length > 0 && field.node, el("div.row.actions", null, submit, cancel, complaint));
  return el("div.stack", null,
    el("div.stack.intro", null,
      el("div.row", null, el("h2", null, entry.name), entry.badges.map(([text, tone]) => badge(text, tone))),
      entry.address && el("div.row", null, entry.method && badge(entry.method, entry.method), el("code", null, entry.address)),
      entry.title && !entry.about?.startsWith(entry.title) && el("p", null, entry.title),
      entry.about && el("p.prose", null, entry.about)),
    form, output, folded("Definition", entry.definition));
}
