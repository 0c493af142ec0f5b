// An editor is one way to enter a value:
//
//   node         its elements
//   fits(value)  whether it can show value, and give back exactly that
//   write(value) shows a value that fits, or nothing for undefined
//   read(needed) returns undefined when it is empty, so that what nobody filled in is not sent
//
// An object's editor also has suits(value), for a value that is of its alternative, and
// start, the value that it has once a person has chosen it.
//
// needed is true or false on the way to a request, and undefined for a draft, which may lack what is required.

const OPEN_DEPTH = 2; // deeper objects are folded, and built once they are opened
const LONG_TEXT = /body|comment|content|description|message|note|text/i;

class BadInput extends Error {
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

// controlEditor is an editor of one input, select or textarea.
function controlEditor(control, path, { parse, format, fits }) {
  control.name = path.join(".");
  return {
    node: control,
    control,
    fits,
    write(value) { control.value = value === undefined ? "" : format(value); },
    read() {
      try {
        return control.value === "" ? undefined : parse(control.value);
      } catch (error) {
        throw new BadInput(control, `${control.name}: ${error.message}`);
      }
    },
  };
}

function typingAttributes(shape) {
  const hint = shape.default ?? shape.examples?.[0];
  return { spellcheck: "false", autocomplete: "off", placeholder: hint === undefined ? null : asText(hint) };
}

function choiceEditor(choices, path) {
  const indexOf = (value) => choices.findIndex(([choice]) => isSame(choice, value));
  const control = el("select", null, el("option", { value: "" }), choices.map(([, title], i) => el("option", { value: i }, title)));
  return controlEditor(control, path, { parse: (index) => choices[index][0], format: indexOf, fits: (value) => indexOf(value) >= 0 });
}

// A textarea turns a carriage return into a line feed.
const isTypable = (value) => typeof value === "string" && value !== "" && !value.includes("\r");

// textEditor uses a textarea, as an input would drop the line ends of what is pasted.
function textEditor(shape, path) {
  const same = (text) => text;
  if (shape.format === "password") {
    const control = el("input", { ...typingAttributes(shape), type: "password" });
    return controlEditor(control, path, { parse: same, format: same, fits: (value) => isTypable(value) && !value.includes("\n") });
  }
  const isLong = !shape.format && LONG_TEXT.test(path.at(-1));
  const control = el(isLong ? "textarea.text.long" : "textarea.text", {
    ...typingAttributes(shape),
    rows: 1,
    onkeydown(event) {
      if (isLong || event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      if (!event.repeat) control.form.requestSubmit();
    },
  });
  return controlEditor(control, path, { parse: same, format: same, fits: isTypable });
}

function numberEditor(shape, path) {
  const parse = (text) => {
    if (!/^\s*-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?\s*$/i.test(text)) throw new Error("this is not a number");
    return parseInput(text);
  };
  return controlEditor(el("input", typingAttributes(shape)), path, { parse, format: asText, fits: isNumber });
}

function jsonEditor(path, placeholder = "JSON") {
  const control = el("textarea", { spellcheck: "false", rows: 1, placeholder });
  return controlEditor(control, path, { parse: parseInput, format: JSON.stringify, fits: () => true });
}

// anyEditor takes JSON for JSON, and all else for text unless it begins like an object or a list.
function anyEditor(shape, path) {
  const parse = (text) => {
    try {
      return parseInput(text);
    } catch (error) {
      if (/^\s*[[{]/.test(text)) throw error;
      return text;
    }
  };
  const isPlain = (value) => isTypable(value) && !/^\s*[[{]/.test(value) && parse(value) === value;
  const control = el("textarea", { ...typingAttributes(shape), rows: 1 });
  control.placeholder ||= "text or JSON";
  return controlEditor(control, path, { parse, format: (value) => isPlain(value) ? value : JSON.stringify(value), fits: (value) => value !== null });
}

const fixedEditor = (value) => ({
  node: el("p.hint.fixed", null, `${JSON.stringify(value)} is sent.`),
  fits: (other) => isSame(other, value),
  write() {},
  read: () => value,
});

// checklistEditor is for a list of choices. It keeps the order in which they were ticked.
function checklistEditor(choices, path) {
  const indexOf = (value) => choices.findIndex(([choice]) => isSame(choice, value));
  let ticked = [];
  const boxes = choices.map((_, i) => el("input", {
    type: "checkbox",
    name: path.join("."),
    onchange(event) { ticked = event.target.checked ? [...ticked, i] : ticked.filter((other) => other !== i); },
  }));
  return {
    node: el("div.row.checklist", null, boxes.map((box, i) => el("label", null, box, choices[i][1]))),
    fits: (value) => value?.length > 0 && Array.isArray(value) && new Set([-1, ...value.map(indexOf)]).size === value.length + 1,
    write(value = []) {
      ticked = value.map(indexOf);
      boxes.forEach((box, i) => { box.checked = ticked.includes(i); });
    },
    read: () => ticked.length ? ticked.map((i) => choices[i][0]) : undefined,
  };
}

const MAX_ITEM_ROWS = 200; // a longer list is edited as JSON

function rowsEditor(shape, root, path) {
  const list = el("div.stack");
  let rows = [], made = 0;
  const add = () => {
    const field = valueField(shape.items, root, [...path, made++], { open: true });
    const remove = () => {
      row.remove();
      rows = rows.filter((other) => other !== field);
      more.focus();
    };
    const row = el("div.item", null, field.node, button("Remove", remove, { "aria-label": `Remove ${field.name}` }));
    list.append(row);
    rows.push(field);
    return field;
  };
  const more = button("Add", () => add().firstControl().focus(), { "aria-label": `Add to ${path.join(".")}` });
  return {
    node: el("div.stack.rows", null, list, more),
    fits: (value) => Array.isArray(value) && value.length > 0 && value.length <= MAX_ITEM_ROWS,
    write(value = []) {
      fill(list);
      rows = [];
      made = 0;
      for (const item of value) add().write(item);
    },
    read(needed) {
      const items = rows.map((field) => field.read(needed && false));
      const empty = rows[items.indexOf(undefined)]; // to leave it out would move the items after it
      if (empty && needed !== undefined) throw new BadInput(empty.firstControl(), `${empty.name} is empty. Fill it in, or remove it.`);
      const filled = items.filter((item) => item !== undefined);
      return filled.length ? filled : undefined;
    },
  };
}

const MAX_FILE_BYTES = 64 << 20; // the page holds a file as one string, and a browser limits its length

// fileEditor gives a chosen file as base64 or, if named is set, with its name and type.
function fileEditor(path, named) {
  let chosen, fault;
  const valueOf = async (file) => {
    if (file.size > MAX_FILE_BYTES) throw new Error(`the page sends no file of more than ${MAX_FILE_BYTES >> 20} MiB.`);
    const data = await base64Of(file);
    return named ? { data, filename: file.name, ...(file.type && { contentType: file.type }) } : data;
  };
  const control = el("input", {
    type: "file",
    name: path.join("."),
    async onchange() {
      const [file] = control.files;
      chosen = undefined;
      fault = file && "the file has not been read yet.";
      if (!file) return;
      const [outcome] = await Promise.allSettled([valueOf(file)]);
      if (control.files[0] !== file) return;
      chosen = outcome.value;
      fault = outcome.reason?.message;
    },
  });
  return {
    node: control,
    control,
    fits: (value) => isSame(value, chosen),
    write(value) {
      if (value !== undefined) return;
      chosen = undefined;
      fault = undefined;
      control.value = "";
    },
    read() {
      if (fault) throw new BadInput(control, `${control.name}: ${fault}`);
      return chosen;
    },
  };
}

const base64Of = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.replace(/^.*,|^data:$/, ""));
  reader.onerror = () => reject(reader.error);
  reader.readAsDataURL(file);
});

// objectEditor has a field for each listed property, and one for all others as JSON.
function objectEditor(shape, root, path, open) {
  const required = listOf(shape.required);
  const names = Object.keys(shape.properties ?? {}).sort((a, b) => required.includes(b) - required.includes(a));
  const others = jsonEditor([...path, "*"], '{"name": "value"}');
  const othersNode = el("label.field.wide", null, el("span.hint", null, "Other properties, as JSON"), others.node);
  const takesOthers = isObject(shape.additionalProperties) || shape.additionalProperties === true || (path.length > 0 && names.length === 0);
  const grid = el("div.fields");
  let fields;
  const build = () => {
    fields ??= names.map((name) => valueField(shape.properties[name], root, [...path, name], { required: required.includes(name) }));
    if (!grid.children.length) fill(grid, fields.map((field) => field.node), othersNode);
  };
  const fold = !open && path.length >= OPEN_DEPTH && el("details", { ontoggle: build }, el("summary", null, names.slice(0, 6).join(", ") || "Properties"), grid);
  othersNode.hidden = !takesOthers;
  if (!fold) build();

  const readOthers = () => {
    const value = others.read() ?? {};
    const twice = names.find((name) => isObject(value) && Object.hasOwn(value, name));
    if (!isObject(value)) throw new BadInput(others.control, "The other properties must be a JSON object.");
    if (twice) throw new BadInput(others.control, `${twice} has a field of its own.`);
    return Object.entries(value);
  };
  const collect = (strict) => names.map((name, i) => [name, fields[i].read(strict && required.includes(name))])
    .filter(([, value]) => value !== undefined).concat(readOthers());
  const allows = (name, value) => choicesOf(shapeOf(shape.properties[name], root))?.some(([choice]) => isSame(choice, value)) ?? true;
  const tag = tagOf(shape, root);
  return {
    node: fold || grid,
    isGroup: true,
    fits: (value) => isObject(value) && Object.keys(value).length > 0,
    suits: (value) => Object.entries(value).every(([name, inner]) => names.includes(name) && allows(name, inner)),
    start: tag && { [tag[0]]: tag[1] },
    write(value) {
      if (value === undefined && !fields) return;
      build();
      if (fold && value) fold.open = true;
      names.forEach((name, i) => fields[i].write(value && Object.hasOwn(value, name) ? value[name] : undefined));
      const rest = Object.entries(value ?? {}).filter(([name]) => !names.includes(name));
      others.write(rest.length ? Object.fromEntries(rest) : undefined);
      othersNode.hidden = !takesOthers && !rest.length;
    },
    // What an object requires counts once the object is needed, or has been begun.
    read(needed) {
      if (needed) build();
      const draft = fields ? collect(undefined) : [];
      if (!needed && !draft.length) return undefined;
      return Object.fromEntries(needed === undefined ? draft : collect(true));
    },
  };
}

function editorFor(shape, root, path, open) {
  const choices = choicesOf(shape);
  if (choices) return choiceEditor(choices, path);
  switch (shape.type) {
    case "string": return textEditor(shape, path);
    case "integer":
    case "number": return numberEditor(shape, path);
    case "object": return objectEditor(shape, root, path, open);
    case "array": {
      const itemChoices = choicesOf(shapeOf(shape.items, root));
      return { ...(itemChoices ? checklistEditor(itemChoices, path) : rowsEditor(shape, root, path)), isGroup: true };
    }
    default: return anyEditor(shape, path);
  }
}
