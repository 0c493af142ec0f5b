// An MCP client of the page's own URL.

const MODERN = "2026-07-28";
const META = "io.modelcontextprotocol/";
const TASKS = `${META}tasks`;
const VIEW_PARAMETERS = ["tools", "tags", "readonly", "results"];

// addressWith returns the page's URL with the pairs of its query that keep accepts, and then more.
function addressWith(keep, ...more) {
  const pairs = location.search.slice(1).split("&").filter((pair) => pair && keep(pair.split("=")[0].toLowerCase()));
  const query = [...pairs, ...more].join("&");
  return location.origin + location.pathname + (query && `?${query}`);
}

// ENDPOINT is the URL to give to a client. The rest of the query may be the visitor's token.
const ENDPOINT = addressWith((name) => VIEW_PARAMETERS.includes(name));
const CLIENT_INFO = { name: "mcpmount-page", version: "1.0.0" };

class Failure extends Error {
  constructor(message, response, error) {
    super(message);
    this.status = response?.status;
    this.challenge = response?.headers.get("WWW-Authenticate");
    this.code = error?.code;
    this.data = error?.data;
  }
}

const challengeParameter = (failure, name) => new RegExp(`\\b${name}="([^"]*)"`).exec(failure?.challenge)?.[1];

function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    setTimeout(resolve, milliseconds);
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
  });
}

// headerValue wraps what a header cannot carry, as Streamable HTTP prescribes.
function headerValue(text) {
  if (/^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith("=?base64?")) return text;
  return `=?base64?${btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""))}?=`;
}

// paramHeaders mirrors the arguments that schema marks with x-mcp-header.
function paramHeaders(schema, value, headers = {}) {
  if (value == null) return headers;
  if (schema?.["x-mcp-header"]) headers[`Mcp-Param-${schema["x-mcp-header"]}`] = headerValue(asText(value));
  for (const [name, inner] of Object.entries(schema?.properties ?? {})) {
    if (Object.hasOwn(value, name)) paramHeaders(inner, value[name], headers);
  }
  return headers;
}

// messages yields the JSON-RPC messages of an event stream.
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "", data = [];
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data:")) data.push(line.slice(5));
      else if (line.trim() === "") {
        const text = data.splice(0).join("\n").trim();
        if (text) yield parseJSON(text);
      }
    }
  }
}

class Client {
  #credentials;
  #version = MODERN;
  #session;
  #lastID = 0;

  // credentials has a token, which may be "", and renew, which reports whether it got a new one.
  constructor(credentials) { this.#credentials = credentials; }

  // connect returns the server's info, instructions and capabilities.
  async connect() {
    try {
      const result = await this.request("server/discover");
      return { ...result, serverInfo: result._meta?.[`${META}serverInfo`] };
    } catch (failure) {
      if (failure.code !== -32022 || !failure.data?.supported?.length) throw failure;
      this.#version = failure.data.supported[0]; // the server is held to older revisions
    }
    const result = await this.request("initialize", { protocolVersion: this.#version, capabilities: {}, clientInfo: CLIENT_INFO });
    await this.#post({ method: "notifications/initialized" });
    return result;
  }

  // list returns member from every page of a list.
  async list(method, member, options) {
    const pages = [], seen = new Set();
    for (let cursor; !seen.has(cursor);) {
      seen.add(cursor);
      const page = await this.request(method, { cursor }, options);
      pages.push(page[member] ?? []);
      cursor = page.nextCursor || undefined;
    }
    return pages.flat();
  }

  // call is request for methods that may ask questions first. ask answers one.
  async call(method, params, options) {
    for (let retry = {}, silent = 0; silent < 10;) {
      const result = await this.request(method, { ...params, ...retry }, options);
      if (result.resultType === "task") return this.#follow(result, options);
      if (result.resultType !== "input_required") return result;
      const answers = await this.#answer(Object.entries(result.inputRequests ?? {}), options);
      silent = answers.length ? 0 : silent + 1;
      retry = { inputResponses: Object.fromEntries(answers), requestState: result.requestState };
    }
    throw new Failure("The server keeps putting the request off. Try again later.");
  }

  async #answer(questions, { ask }) {
    const answers = [];
    for (const [key, question] of questions) {
      if (question.method !== "elicitation/create") throw new Failure(`The server asked for ${question.method}, which this page cannot answer.`);
      answers.push([key, await ask(question.params)]);
    }
    return answers;
  }

  // follow polls a task to its end.
  async #follow(task, options) {
    const { signal, onTask } = options, { taskId } = task, answered = new Set();
    signal.addEventListener("abort", () => this.request("tasks/cancel", { taskId }).catch(() => {}));
    for (;;) {
      if (task.result) return task.result;
      if (task.error) throw new Failure(task.error.message, undefined, task.error);
      if (task.status === "cancelled") throw new Failure("The task was cancelled.");
      onTask(task);
      const answers = await this.#answer(Object.entries(task.inputRequests ?? {}).filter(([key]) => !answered.has(key)), options);
      answers.forEach(([key]) => answered.add(key));
      if (answers.length) await this.request("tasks/update", { taskId, inputResponses: Object.fromEntries(answers) }, { signal });
      else await pause(task.pollIntervalMs ?? 1000, signal);
      task = await this.request("tasks/get", { taskId }, { signal }).catch((failure) => {
        if (failure.status < 500 && failure.status !== 429) throw failure;
        return { ...task, statusMessage: `${failure.message} Trying again…` }; // the work goes on meanwhile
      });
    }
  }

  // listen calls changed for each change of a list, until the stream ends.
  async listen(changed, signal) {
    const notify = ({ method }) => method?.endsWith("/list_changed") && changed();
    if (this.#version >= MODERN) {
      const notifications = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
      await this.request("subscriptions/listen", { notifications }, { signal, notify });
      return;
    }
    const response = await this.#fetch({ signal }, {});
    if (!response.ok) throw new Failure("The server has no stream.", response);
    for await (const message of messages(response)) notify(message);
  }

  // request sends one request and returns its result. notify gets the notifications
  // that come first. tools asks for another listing than the page's URL does.
  async request(method, params = {}, { headers = {}, signal, notify, tools } = {}) {
    const id = ++this.#lastID;
    const meta = notify ? { progressToken: id } : {};
    if (this.#version >= MODERN) {
      meta[`${META}protocolVersion`] = this.#version;
      meta[`${META}clientInfo`] = CLIENT_INFO;
      meta[`${META}clientCapabilities`] = { elicitation: { form: {}, url: {} }, extensions: { [TASKS]: {} } };
      if (notify) meta[`${META}logLevel`] = "info";
      const name = params.name ?? params.uri ?? params.taskId;
      headers = { ...headers, "Mcp-Method": method, ...(name !== undefined && { "Mcp-Name": headerValue(name) }) };
    } else { // in older revisions a disconnect cancels nothing
      signal?.addEventListener("abort", () => this.#post({ method: "notifications/cancelled", params: { requestId: id } }).catch(() => {}));
    }
    const response = await this.#post({ id, method, params: { ...params, _meta: meta } }, { headers, signal, tools });
    if (response.headers.get("Content-Type")?.startsWith("text/event-stream")) {
      for await (const message of messages(response)) {
        if (!message.method) return this.#settle(message, response);
        notify?.(message);
      }
      throw new Failure("The connection ended before the result came.");
    }
    const text = await response.text();
    const message = isJSON(text) && parseJSON(text);
    if (message?.jsonrpc) return this.#settle(message, response);
    const reason = typeof message?.error_description === "string" ? message.error_description : text.trim(); // from a Guard, or the app's own middleware
    throw new Failure(reason.slice(0, 500) || "The server gave no reason.", response);
  }

  #settle(message, response) {
    if (message.error) throw new Failure(message.error.message, response, message.error);
    return message.result;
  }

  // A request that gets 401 has not run, so it is sent again with a renewed token.
  async #post(message, { headers = {}, signal, tools } = {}) {
    const send = () => this.#fetch({ method: "POST", signal, body: JSON.stringify({ jsonrpc: "2.0", ...message }) }, headers, tools);
    const response = await send();
    return response.status === 401 && await this.#credentials.renew() ? send() : response;
  }

  async #fetch(init, extra, tools) {
    const headers = new Headers({ "Content-Type": "application/json", Accept: "application/json, text/event-stream", "MCP-Protocol-Version": this.#version, ...extra });
    if (this.#credentials.token) headers.set("Authorization", `Bearer ${this.#credentials.token}`);
    if (this.#session) headers.set("Mcp-Session-Id", this.#session);
    const address = tools ? addressWith((name) => name !== "tools", `tools=${tools}`) : addressWith(() => true);
    const response = await fetch(address, { ...init, headers, redirect: "manual" })
      .catch(() => { throw new Failure("The server cannot be reached."); });
    if (response.type === "opaqueredirect") throw new Failure("The server answered with a redirect. If it has a login, sign in and reload this page.");
    this.#session ??= response.headers.get("Mcp-Session-Id");
    return response;
  }
}
