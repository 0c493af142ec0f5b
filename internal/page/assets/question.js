// A server's questions, asked in place.

// askPerson resolves to the answer. refused is what was answered to the same question a moment ago, if anything was.
function askPerson(question, place, signal, refused) {
  return new Promise((resolve, reject) => {
    const schema = question.requestedSchema ?? {};
    const properties = Object.entries(schema.properties ?? {});
    const field = flatField(schema);
    field.write(refused ?? Object.fromEntries(properties.map(([name, inner]) => [name, inner.default])));
    const complaint = el("p.bad", { role: "alert", hidden: "" });
    if (refused && field.node) say(complaint, "The server asks again, so it did not take this answer.");
    const read = () => {
      const content = field.read(true);
      for (const [name, shape] of properties) {
        const fault = Object.hasOwn(content, name) && faultOf(content[name], shape);
        if (fault) throw new BadInput(form.querySelector(`[name="${CSS.escape(name)}"]`), `${name} ${fault}.`);
      }
      return content;
    };
    const answer = (action, content) => { form.remove(); resolve({ action, content }); };
    const form = el("form.stack.question", {
      tabindex: -1,
      ...AS_TYPED,
      "aria-label": "Question from the server",
      onsubmit(event) {
        event.preventDefault();
        const content = orComplain(read, form, complaint);
        if (content) answer("accept", question.mode === "url" ? undefined : content);
      },
    },
    el("p", null, question.message),
    question.mode === "url" && safeLink(question.url),
    field.node,
    complaint,
    el("div.row", null, el("button.primary", null, "Accept"), button("Decline", () => answer("decline"))));
    signal.addEventListener("abort", () => { form.remove(); reject(signal.reason); });
    place.append(form);
    form.focus(); // not on Accept, which a second Enter would press
  });
}
