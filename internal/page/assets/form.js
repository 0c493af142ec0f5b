// Forms from JSON Schema. A field shows one value through one of several editors,
// the last of which takes any JSON. So whatever is written to it is read back unchanged.

// modesOf returns the title and the maker of each editor that a field offers.
function modesOf(shape, root, path, open) {
  const alternatives = alternativesOf(shape, root);
  const isBase64 = (schema) => shapeOf(schema, root).contentEncoding === "base64";
  const takesNamedFile = alternatives.some(({ properties }) => properties?.filename && isBase64(properties.data));
  const takesText = alternatives.some((each) => (each.type ?? "string") === "string" && !choicesOf(each));
  // To choose an alternative with one value is to enter that value. The first is shown unasked, and so starts empty.
  const editorOf = (each, i) => i > 0 && onlyChoiceOf(each) ? fixedEditor(onlyChoiceOf(each)[0]) : editorFor(each, root, path, open);
  return [
    (takesNamedFile || alternatives.some(isBase64)) && ["file", () => fileEditor(path, takesNamedFile)],
    ...alternatives.map((each, i) => [alternatives.length > 1 ? titleOf(each, root) : typeOf(each), () => editorOf(each, i)]),
    takesText && alternatives.every((each) => !each.type) && ["text", () => textEditor(shape, path)],
    takesText && ["empty", () => fixedEditor("")],
    ["null", () => fixedEditor(null)],
    ["JSON", () => jsonEditor(path)],
  ].filter(Boolean);
}

function valueField(schema, root, path, { required = false, open = false }) {
  const shape = shapeOf(schema, root), name = path.join(".");
  const modes = modesOf(shape, root, path, open), editors = [];
  const editorAt = (i) => editors[i] ??= modes[i][1]();
  const about = plainText(shape.description);
  const help = about && el("p.hint", { id: newID() }, about);
  const label = el("label", { id: newID() }, el("code", null, typeof path.at(-1) === "number" ? "item" : path.at(-1)), " ", shape.format && el("small", null, shape.format), required && el("small.warn", null, "required"));
  const chooser = el("select.mode", { "aria-label": `Send ${name} as`, onchange: () => change(chooser.selectedIndex) }, modes.map(([title]) => el("option", null, title)));
  const slot = el("div");
  const node = el("div.field", { "aria-labelledby": label.id }, label, slot, chooser, help);
  let editor;

  const show = (i) => {
    editor = editorAt(i);
    chooser.selectedIndex = i;
    fill(slot, editor.node);
    node.classList.toggle("group", !!editor.isGroup);
    node.role = editor.control ? null : "group";
    label.htmlFor = editor.control ? editor.control.id ||= newID() : "";
    editor.control?.setAttribute("aria-required", required);
    if (help) editor.control?.setAttribute("aria-describedby", help.id);
  };
  const fitting = (value) => [...modes.keys()].filter((i) => editorAt(i).fits(value));
  const isOfAnotherAlternative = (value, next) => next.suits?.(value) === false && fitting(value).some((i) => editorAt(i).suits?.(value));
  // change moves the value to another editor if it belongs there. If not, it is there on the way back.
  const change = (i) => {
    const value = tryRead(editor)?.value, next = editorAt(i);
    if (value !== undefined && next.fits(value) && !isOfAnotherAlternative(value, next)) {
      next.write(value);
      editor.write(undefined);
    } else if (next.start && isEmpty(next)) {
      next.write(next.start);
    }
    show(i);
  };
  const firstControl = () => slot.querySelector("input, select, textarea, summary, button") ?? chooser;
  show(0);
  return {
    node,
    name,
    firstControl,
    write(value) {
      const candidates = value === undefined ? [] : fitting(value);
      const best = candidates.find((i) => editorAt(i).suits?.(value)) ?? candidates[0] ?? 0;
      editors.forEach((other, i) => i !== best && other.write(undefined));
      editorAt(best).write(value);
      show(best);
    },
    read(needed) {
      const value = editor.read(needed);
      if (value === undefined && needed) throw new BadInput(firstControl(), `${name} is required.`);
      return value;
    },
  };
}

// tryRead returns {value} with what a field or an editor holds, or undefined if that cannot be read.
function tryRead(field) {
  try {
    return { value: field.read() };
  } catch {
    return undefined;
  }
}

function isEmpty(editor) {
  const draft = tryRead(editor);
  return draft !== undefined && draft.value === undefined;
}

// flatField is the form of an object, with no JSON view.
function flatField(schema) {
  const shape = shapeOf(schema, schema);
  const editor = objectEditor(shape, schema, []);
  return { ...editor, node: hasProperties(shape) ? editor.node : undefined };
}

// argumentsField shows one object as a form or as JSON. It stays in a view
// whose text cannot be read, and says why in complaint.
function argumentsField(schema, complaint) {
  const shape = shapeOf(schema, schema);
  const form = objectEditor(shape, schema, []);
  const formNode = el("div", null, !hasProperties(shape) && el("p.hint", null, "None are declared."), form.node);
  const json = el("textarea.json", { "aria-label": "Arguments as JSON", spellcheck: "false", rows: 5, hidden: "" });
  const readJSON = () => {
    try {
      const value = parseInput(json.value.trim() || "{}");
      if (!isObject(value)) throw new Error("they must be an object");
      return value;
    } catch (error) {
      throw new BadInput(json, `Arguments: ${error.message}`);
    }
  };
  const field = {
    read: (needed) => json.hidden ? form.read(needed) ?? {} : readJSON(),
    write(value) {
      if (json.hidden) form.write(value);
      else json.value = JSON.stringify(value, null, 2);
    },
  };
  const switchTo = (i) => {
    if (json.hidden === !i) return true;
    const value = orComplain(() => field.read(), field.node, complaint);
    if (!value) return false;
    json.hidden = !i;
    formNode.hidden = !!i;
    field.write(value);
    return true;
  };
  field.node = el("div.stack", null,
    el("div.row", null, el("h3", null, "Arguments"), tabs(el("div.tabs", { role: "tablist", "aria-label": "Editor" }), ["Form", "JSON"], 0, switchTo)),
    formNode, json);
  return field;
}

// orComplain returns what read does, or points out what is wrong in place and returns undefined.
function orComplain(read, place, complaint) {
  place.querySelectorAll("[aria-invalid]").forEach((control) => control.removeAttribute("aria-invalid"));
  say(complaint, "");
  try {
    return read();
  } catch (error) {
    say(complaint, error.message);
    for (let fold = error.control?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    error.control?.setAttribute("aria-invalid", true);
    error.control?.focus();
  }
}
