// What a form needs to know of a JSON Schema.

const MAX_REFERENCES = 8; // followed in a row

// shapeOf returns schema with its local $ref and its allOf folded in.
function shapeOf(schema, root, followed = 0) {
  if (!isObject(schema) || followed > MAX_REFERENCES) return {};
  const { $ref, allOf, ...own } = schema;
  const parts = [targetOf($ref, root), ...listOf(allOf)].map((part) => shapeOf(part, root, followed + 1));
  return [...parts, own].reduce(merged);
}

// targetOf returns what a reference such as #/$defs/Pet points at in root.
function targetOf(reference, root) {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const steps = percentDecoded(reference).split("/").slice(1);
  return steps.reduce((node, step) => node?.[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

const listOf = (value) => Array.isArray(value) ? value : [];

// mergedProperties keeps both schemas of a property that a and b have.
function mergedProperties(a, b) {
  const refined = Object.entries(b).map(([name, schema]) => [name, Object.hasOwn(a, name) ? { allOf: [a[name], schema] } : schema]);
  return { ...a, ...Object.fromEntries(refined) };
}

const merged = (a, b) => ({
  ...a,
  ...b,
  properties: mergedProperties(a.properties ?? {}, b.properties ?? {}),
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

// onlyChoiceOf returns the [value, title] pair of a shape that takes one value.
function onlyChoiceOf(shape) {
  const choices = choicesOf(shape);
  return choices?.length === 1 ? choices[0] : undefined;
}

// tagOf returns the property that tells an alternative from the others, as [name, value, title]: the first that takes one value.
function tagOf(shape, root) {
  for (const [name, schema] of Object.entries(shape.properties ?? {})) {
    const choice = onlyChoiceOf(shapeOf(schema, root));
    if (choice) return [name, ...choice];
  }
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
  const firstNames = Object.keys(shape.properties ?? {}).slice(0, 3).join(", ");
  return tagOf(shape, root)?.[2] ?? shape.title ?? onlyChoiceOf(shape)?.[1] ?? (firstNames || typeOf(shape));
}

const typeOf = (shape) => shape.type ?? (choicesOf(shape) ? "choice" : "text or JSON");

// faultOf says which of the limits that a question's form can have a value breaks.
function faultOf(value, shape) {
  const length = typeof value === "string" ? [...value].length : undefined;
  const number = numberOf(value);
  if (shape.type === "integer" && !Number.isInteger(number)) return "must be a whole number";
  if (number < numberOf(shape.minimum)) return `must be at least ${asText(shape.minimum)}`;
  if (number > numberOf(shape.maximum)) return `must be at most ${asText(shape.maximum)}`;
  if (length < numberOf(shape.minLength)) return `must have at least ${asText(shape.minLength)} characters`;
  if (length > numberOf(shape.maxLength)) return `must have at most ${asText(shape.maxLength)} characters`;
  if (value?.length < numberOf(shape.minItems)) return `needs at least ${asText(shape.minItems)} choices`;
  if (value?.length > numberOf(shape.maxItems)) return `takes at most ${asText(shape.maxItems)} choices`;
}
