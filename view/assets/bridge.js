// mcpView talks to the host of an MCP App (revision 2026-01-26). It does nothing
// until connect is called, so a page may bring another library instead.
window.mcpView = (() => {
  const pending = new Map();
  const root = document.documentElement;
  let lastId = 0;
  let readNumber = (digits) => /^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);

  const send = (message) => window.parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

  function request(method, params) {
    const id = ++lastId;
    send({ id, method, params });
    return new Promise((resolve, reject) => pending.set(id, { resolve, reject }));
  }

  // parse is JSON.parse, but readNumber gets the text of each number that is long, or that JavaScript would write otherwise.
  function parse(text) {
    const mark = `${Math.random()}:`;
    let isMarked = false;
    const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g, (token) => {
      if (token[0] === '"' || (token.length < 16 && String(Number(token)) === token)) return token;
      isMarked = true;
      return `"${mark}${token}"`;
    });
    if (!isMarked) return JSON.parse(text);
    return JSON.parse(marked, (_, value) => typeof value === "string" && value.startsWith(mark) ? readNumber(value.slice(mark.length)) : value);
  }

  // dataOf prefers JSON that came as text, since the host has rounded the numbers of structured content.
  function dataOf(result, text) {
    const whole = result._meta?.["mcpmount/whole"];
    try {
      if (whole || /^\s*[[{]/.test(text)) return parse(whole ?? text);
    } catch {
      // It only began like JSON.
    }
    return result.structuredContent;
  }

  function read(result) {
    const texts = (result.content ?? []).filter((block) => block.type === "text").map((block) => block.text);
    return { ...result, text: texts.join("\n"), data: dataOf(result, texts[0] ?? "") };
  }

  function follow({ theme, styles, locale } = {}) {
    if (theme) {
      root.dataset.theme = theme;
      root.style.colorScheme = theme;
    }
    for (const [name, value] of Object.entries(styles?.variables ?? {})) root.style.setProperty(name, value ?? "");
    if (locale) root.lang = locale;
  }

  function reportSize() {
    let last;
    new ResizeObserver(() => {
      const height = Math.ceil(root.getBoundingClientRect().height);
      if (height !== last) send({ method: "ui/notifications/size-changed", params: { height } });
      last = height;
    }).observe(root);
  }

  function receive({ id, method, params, result, error }, handlers) {
    if (method === undefined) {
      if (error) pending.get(id)?.reject(new Error(error.message));
      else pending.get(id)?.resolve(result);
      pending.delete(id);
    } else if (method === "ping" || method === "ui/resource-teardown") {
      send({ id, result: {} });
    } else if (id !== undefined) {
      send({ id, error: { code: -32601, message: `this view has no method ${method}` } });
    } else if (method === "ui/notifications/tool-input") {
      handlers.onInput?.(params.arguments ?? {});
    } else if (method === "ui/notifications/tool-result") {
      handlers.onResult?.(read(params));
    } else if (method === "ui/notifications/tool-cancelled") {
      handlers.onResult?.(read({ isError: true, content: [{ type: "text", text: "The call was cancelled." }] }));
    } else if (method === "ui/notifications/host-context-changed") {
      follow(params);
    }
  }

  async function connect(handlers = {}) {
    readNumber = handlers.readNumber ?? readNumber;
    addEventListener("message", (event) => {
      if (event.source === window.parent && event.data?.jsonrpc === "2.0") receive(event.data, handlers);
    });
    const host = await request("ui/initialize", {
      protocolVersion: "2026-01-26",
      appInfo: { name: document.title || "view", version: "1" },
      appCapabilities: {},
    });
    follow(host.hostContext);
    send({ method: "ui/notifications/initialized", params: {} });
    reportSize();
    return host;
  }

  // A host cannot carry a BigInt, so it goes as its digits, which a document's tools take.
  async function callTool(name, args = {}) {
    const plain = JSON.parse(JSON.stringify(args, (_, value) => typeof value === "bigint" ? String(value) : value));
    return read(await request("tools/call", { name, arguments: plain }));
  }

  return { connect, callTool, request, parse };
})();
