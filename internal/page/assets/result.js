// Results, as elements. Markup in them is shown as text, and never rendered.

function binaryBlock(data, mimeType, name) {
  const [, type, kind] = /^((image|audio)\/[\w.+-]+)\s*(;|$)/.exec(mimeType ?? "") ?? [];
  if (kind === "image") return el("div", null, el("img", { src: `data:${type};base64,${data}`, alt: `Image from the server (${type})` }));
  if (kind === "audio") return el("audio", { src: `data:${type};base64,${data}`, controls: "" });
  const size = Math.floor(data.replace(/=+$/, "").length * 3 / 4).toLocaleString("en");
  return el("p", null, el("a", { href: `data:application/octet-stream;base64,${data}`, download: name?.split("/").at(-1) || "result" }, "Save"),
    ` ${mimeType ?? "binary data"}, ${size} bytes`);
}

function contentsBlock(contents, fileName = contents.uri) {
  return el("div", null, el("p.hint", null, [contents.uri, contents.mimeType].filter(Boolean).join(" · ")),
    contents.blob === undefined ? codeBlock(contents.text ?? "") : binaryBlock(contents.blob, contents.mimeType, fileName));
}

function contentBlock(content) {
  switch (content.type) {
    case "text": return codeBlock(content.text);
    case "image":
    case "audio": return binaryBlock(content.data, content.mimeType);
    case "resource": return contentsBlock(content.resource, content._meta?.["mcpmount/filename"]);
    case "resource_link": return el("p", null, `${content.title ?? content.name}: `, safeLink(content.uri));
    default: return codeBlock(JSON.stringify(content));
  }
}

// resultBlocks shows the result of a tool, a resource or a prompt.
function resultBlocks(result) {
  const blocks = [
    ...(result.content ?? []).map(contentBlock),
    ...(result.contents ?? []).map((contents) => contentsBlock(contents)),
    ...(result.messages ?? []).map((message) => el("div", null, el("p.hint", null, message.role), contentBlock(message.content))),
  ];
  if (!blocks.length) blocks.push(result.structuredContent === undefined ? el("p.hint", null, "It is empty.") : codeBlock(JSON.stringify(result.structuredContent)));
  return [...blocks, folded("Raw result", result)];
}

// textOf returns the text in a result, which is what a model reads of it.
function textOf(result) {
  const blocks = [...(result.content ?? []), ...(result.contents ?? []), ...(result.messages ?? []).map((message) => message.content)];
  return blocks.map((block) => block.text ?? block.resource?.text ?? "").join("");
}

function explain(failure) {
  const scope = challengeParameter(failure, "scope");
  const advice = scope && !failure.message.includes(scope) ? `\nScopes to ask for: ${scope}` : "";
  return (failure.status >= 400 ? `HTTP ${failure.status}: ` : "") + failure.message + advice;
}
