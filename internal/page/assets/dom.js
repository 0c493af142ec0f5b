// The scripts are joined, in the order that page.go gives, into one module.
// Elements are only ever made by el, where a string child is a text node.

const $ = (id) => document.getElementById(id);

// el("p.hint", {id: "x", onclick: f}, "text"). Children that are false or missing are left out.
function el(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function say(node, text) {
  node.textContent = text ?? "";
  node.hidden = !text;
}

let lastID = 0;
const newID = () => `e${++lastID}`;

const badge = (text, tone = "plain") => el(`span.badge.${tone}`, null, text);

const button = (label, onclick, attributes) => el("button", { type: "button", onclick, ...attributes }, label);

// The attributes of a form whose fields a phone's keyboard must not correct.
const AS_TYPED = { novalidate: "", autocapitalize: "off", autocorrect: "off" };

// The second click of a double click would run a quick write again, or hit what has just appeared.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest(".actions button, .question button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

const FORMATTING = /<\/?(a|b|i|em|strong|code|pre|span|div|ul|ol|h[1-6])(\s+[\w-]+=[^<>]*)?>|<\/li>/gi;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: " " };

// plainText takes the formatting tags out of a description. What is left is shown as text.
function plainText(description) {
  if (typeof description !== "string") return undefined;
  const text = description.replace(/<\/?p>|<br\s*\/?>/gi, "\n").replace(/<li>/gi, "\n• ").replace(FORMATTING, "");
  if (text === description) return text.trim();
  return text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => ENTITIES[name]).replace(/\n\s*\n/g, "\n\n").trim();
}

// cost says what a model pays to read text. A token is about four bytes of JSON.
function cost(text) {
  const bytes = new Blob([text]).size;
  return `${bytes.toLocaleString("en")} bytes, about ${Math.ceil(bytes / 4).toLocaleString("en")} tokens`;
}

// tabs fills a tablist, in which the arrow keys move. choose may refuse by returning false.
function tabs(list, labels, current, choose) {
  const buttons = labels.map((label, i) => el("button", {
    type: "button",
    role: "tab",
    onclick() { if (choose(i) !== false) mark(i); },
    onkeydown(event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const next = step && buttons.at((i + step) % buttons.length);
      if (next) { next.focus(); next.click(); }
    },
  }, label));
  const mark = (chosen) => buttons.forEach((button, i) => {
    button.setAttribute("aria-selected", i === chosen);
    button.tabIndex = i === chosen ? 0 : -1;
  });
  mark(current);
  return fill(list, buttons);
}

// copies makes button copy text(). Without HTTPS there is no clipboard, and the
// text of source is selected in its place.
function copies(button, source, text = () => source.textContent) {
  const label = button.textContent;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => { button.textContent = label; }, 1500);
  };
  return button;
}

// safeLink returns a link if address is http or https, and else plain text.
function safeLink(address) {
  return /^https?:\/\//i.test(address) ? el("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, address) : el("code", null, address);
}

// percentDecoded is decodeURIComponent, except that it forgives a stray %.
const percentDecoded = (text) => new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("");
