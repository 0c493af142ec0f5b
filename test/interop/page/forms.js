// The page sends what was typed.
import assert from "node:assert/strict";
import { field, press, result, run, see, SHOP, tab, visit } from "./kit.js";

const FORM = "/forms#tools/everything";
const json = (page) => page.getByLabel("Arguments as JSON");
const sendAs = (page, name, label) => page.getByLabel(`Send ${name} as`, { exact: true }).selectOption({ label });
const sent = async (page) => JSON.parse(await run(page));

visit("keeps what was typed across a run and the tabs", FORM, async (page) => {
  await field(page, "species").fill("cat");
  for (const view of ["Form", "JSON", "Form", "JSON"]) {
    await tab(page, view);
    assert.deepEqual(await sent(page), { species: "cat" });
  }
});

visit("carries any value through the form", FORM, async (page) => {
  let seed = 7;
  const pick = (list) => list[(seed = seed * 48271 % 2147483647) % list.length];
  const NAMES = ["species", "note", "count", "size", "sizes", "tags", "any", "address", "city", "pet", "kind", "tree", "children", "file", "unlisted", "__proto__"];
  const LEAVES = ["null", '""', '"null"', '"a\\nb"', '"a\\r\\nb"', '" a "', '"0.5"', '"[x"', "0.5", "1.0", "9007199254740993", "true", '"small"', '"cat"', "[]", "{}", '["large","small"]', '["small","small"]'];
  const object = (depth) => `{${[...new Set([1, 2, 3, 4, 5].map(() => pick(NAMES)))].sort().map((name) => `"${name}":${value(depth + 1)}`)}}`;
  const value = (depth) => depth > 3 ? pick(LEAVES) : pick([() => pick(LEAVES), () => pick(LEAVES), () => object(depth), () => `[${value(depth + 1)},${value(depth + 1)}]`])();
  const cases = Array.from({ length: 150 }, () => object(0));
  await tab(page, "JSON");
  const carried = await json(page).evaluate((box, texts) => texts.map((text) => {
    box.value = text;
    for (const view of document.querySelectorAll("[aria-label=Editor] [role=tab]")) view.click();
    return box.value;
  }), cases);
  const exact = (text) => JSON.parse(text, (_, item, { source }) => typeof item === "number" ? `the number ${source}` : item);
  cases.forEach((text, i) => {
    assert.notEqual(carried[i], text, "the form was never shown");
    assert.deepEqual(exact(carried[i]), exact(text), text);
  });
});

visit("stays with text that cannot be read", FORM, async (page) => {
  await field(page, "count").fill("4");
  await run(page);
  await tab(page, "JSON");
  await json(page).fill(`{"count": 5,}`);
  await tab(page, "Form");
  await see(page, "Arguments: ");
  await press(page, "Run");
  assert.equal(await json(page).inputValue(), `{"count": 5,}`);
  assert.equal(await page.locator(".output").textContent(), "", "the earlier result is still there");
  await json(page).fill("{}");
  await tab(page, "Form");
  await field(page, "count").fill("five");
  await tab(page, "JSON");
  await see(page, "count: this is not a number");
});

visit("has a control for every kind of value", FORM, async (page) => {
  assert.equal(await page.locator("#detail .prose").textContent(), "Takes all.\n\nUse a < b.");
  await sendAs(page, "species", "null");
  await field(page, "note").fill("one");
  await page.keyboard.press("Enter");
  await page.keyboard.type("two");
  await page.getByLabel("large", { exact: true }).check();
  await page.getByLabel("small", { exact: true }).check();
  for (const tag of ["a", "b", "c"]) {
    await press(page, "Add to tags");
    await page.keyboard.type(tag);
  }
  await press(page, "Remove tags.1");
  await field(page, "address.city").fill("Oslo");
  await sendAs(page, "pet", "dog");
  await field(page, "pet.kind").selectOption({ label: "dog" });
  await field(page, "pet.tricks").fill("2");
  await field(page, "file").setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("hi") });
  await field(page, "any").fill("0.5");
  assert.deepEqual(await sent(page), {
    species: null, note: "one\ntwo", sizes: ["large", "small"], tags: ["a", "c"], any: 0.5, address: { city: "Oslo" },
    pet: { kind: "dog", tricks: 2 }, file: { data: "aGk=", filename: "a.txt", contentType: "text/plain" },
  });
  await field(page, "any").fill("192.0.2.1");
  await sendAs(page, "species", "empty");
  const { any, species } = await sent(page);
  assert.deepEqual([any, species], ["192.0.2.1", ""]);
});

visit("runs once on a double click", `${SHOP}#tools/count`, async (page) => {
  const submit = page.getByRole("button", { name: "Run" });
  await submit.hover();
  for (const clickCount of [1, 2]) { // the first run has ended by the second click
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await result(page);
  }
  assert.equal(await run(page), "2");
});
