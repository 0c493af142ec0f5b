// Runs first in an upstream's view. It stands between the page and its host, and
// puts the names that the page asks for in the upstream's namespace.
({ namespace, tools }) => {
  const publicNames = new Map(tools);
  const exposeName = (name) => publicNames.get(name) ?? (namespace ? `${namespace}_${name}` : name);

  function exposeURI(uri) {
    const [, scheme, rest] = /^(ui:\/\/|skill:\/\/|)(.*)$/s.exec(uri);
    const prefix = `${scheme || "proxy://"}${namespace}/`;
    return !namespace || uri.startsWith(prefix) ? uri : prefix + rest; // a link in a result has it already
  }

  function translate(message) {
    const params = message?.params;
    if (message?.method === "tools/call") return { ...message, params: { ...params, name: exposeName(params?.name) } };
    if (message?.method === "resources/read") return { ...message, params: { ...params, uri: exposeURI(String(params?.uri)) } };
    return message;
  }

  // The host has another origin, so its postMessage cannot be wrapped in place.
  const host = window.parent;
  const standIn = { postMessage: (message, ...rest) => host.postMessage(translate(message), ...rest) };
  window.parent = standIn;

  // Pages check that a message came from window.parent.
  const source = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "source").get;
  Object.defineProperty(MessageEvent.prototype, "source", {
    get() {
      const sender = source.call(this);
      return sender === host ? standIn : sender;
    },
  });
}
