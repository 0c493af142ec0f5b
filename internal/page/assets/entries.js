// Tools, resources and prompts in one shape, the entry.
//
// An entry holds what the list and the view show, and two functions:
// field makes its form, and request turns the form's value into a request.

const stringsSchema = (list) => ({
  type: "object",
  properties: Object.fromEntries(list.map(({ name, description }) => [name, { type: "string", description }])),
  required: list.filter((item) => item.required).map((item) => item.name),
});

// stringsField is the form of a prompt or a template, which take nothing but text.
function stringsField(list) {
  const field = flatField(stringsSchema(list));
  const read = (needed) => {
    const values = field.read(needed);
    const [name] = Object.entries(values ?? {}).find(([, value]) => typeof value !== "string") ?? [];
    if (name) throw new BadInput(undefined, `${name} can only be text.`);
    return values;
  };
  return { ...field, read };
}

function toolEntry(tool) {
  const route = /^([A-Z]+) (\/.*)$/.exec(tool._meta?.["mcpmount/route"] ?? "");
  const hints = tool.annotations ?? {};
  const tags = tool._meta?.["mcpmount/tags"];
  const danger = !hints.readOnlyHint && hints.destructiveHint === true;
  return {
    name: tool.name,
    title: tool.title ?? hints.title,
    about: plainText(route ? tool.description?.replace("HTTP: " + route[0], "") : tool.description),
    method: route?.[1],
    address: route?.[2],
    badges: [hints.readOnlyHint && ["read-only", "good"], danger && ["destructive", "bad"], ...(Array.isArray(tags) ? tags : []).map((tag) => [tag])].filter(Boolean),
    danger,
    verb: "Run",
    definition: tool,
    field: (complaint) => argumentsField(tool.inputSchema ?? {}, complaint),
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
