// What a form needs to know of a JSON Schema.

const MAX_REFERENCES = 8; // followed in a row

// shapeOf returns schema with its local $ref and its allOf folded in.
function shapeOf(schema, root, followed = 0) {
  if (!isObject(schema) || followed > MAX_REFERENCES) return {};
  const { $ref, allOf, ...own } = schema;
  const name = /^#\/\$defs\/([^/]+)$/.exec($ref)?.[1];
  const parts = [name && root.$defs?.[name], ...listOf(allOf)].map((part) => shapeOf(part, root, followed + 1));
  return [...parts, own].reduce(merged);
}

const listOf = (value) => Array.isArray(value) ? value : [];

const merged = (a, b) => ({
  ...a,
  ...b,
  properties: { ...a.properties, ...b.properties },
  required: [...listOf(a.required), ...listOf(b.required)],
});

const hasProperties = (shape) => Object.keys(shape.properties ?? {}).length > 0;

// choicesOf returns the [value, title] pairs that a shape is limited to, if it is.
function choicesOf(shape) {
  const titled = (value, title) => [value, title ?? (value === "" ? '""' : asText(value))];
  const branches = listOf(shape.anyOf ?? shape.oneOf);
  if (shape.const !== undefined) return [titled(shape.const, shape.title)];
  if (Array.isArray(shape.enum)) return shape.enum.map((value) => titled(value));
  if (branches.length && branches.every((branch) => branch?.const !== undefined)) return branches.map((branch) => titled(branch.const, branch.title));
  if (shape.type === "boolean") return [titled(true), titled(false)];
}

// alternativesOf returns a shape for each kind of value that shape takes, null aside.
function alternativesOf(shape, root, depth = 0) {
  const { anyOf, oneOf, title, ...common } = shape;
  const branches = listOf(anyOf ?? oneOf);
  if (branches.length && !choicesOf(shape) && depth < 3) {
    return branches.flatMap((branch) => alternativesOf(merged(common, shapeOf(branch, root)), root, depth + 1));
  }
  const types = [shape.type ?? (hasProperties(shape) ? "object" : undefined)].flat().filter((type) => type !== "null");
  return (shape.enum ? types.slice(0, 1) : types).map((type) => ({ ...shape, type }));
}

// titleOf names an alternative by its title, its tag, its first properties or its type.
function titleOf(shape, root) {
  const only = (schema) => {
    const choices = choicesOf(shapeOf(schema, root));
    return choices?.length === 1 ? choices[0][1] : undefined;
  };
  const tag = Object.values(shape.properties ?? {}).map(only).find(Boolean);
  return tag ?? shape.title ?? only(shape) ?? (Object.keys(shape.properties ?? {}).slice(0, 3).join(", ") || typeOf(shape));
}

const typeOf = (shape) => shape.type ?? (choicesOf(shape) ? "choice" : "text or JSON");

// faultOf says which of the limits that a question's form can have a value breaks.
function faultOf(value, shape) {
  const length = typeof value === "string" ? [...value].length : undefined;
  const number = isNumber(value) ? Number(asText(value)) : undefined;
  if (shape.type === "integer" && !Number.isInteger(number)) return "must be a whole number";
  if (number < shape.minimum) return `must be at least ${shape.minimum}`;
  if (number > shape.maximum) return `must be at most ${shape.maximum}`;
  if (length < shape.minLength) return `must have at least ${shape.minLength} characters`;
  if (length > shape.maxLength) return `must have at most ${shape.maxLength} characters`;
  if (value?.length < shape.minItems) return `needs at least ${shape.minItems} choices`;
  if (value?.length > shape.maxItems) return `takes at most ${shape.maxItems} choices`;
}
