// The page sends what was typed.
import assert from "node:assert/strict";
import { choose, field, press, result, run, see, SHOP, tab, visit } from "./kit.js";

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
  assert.equal(await page.locator("#detail .prose").textContent(), "Takes all.\n\nUse a < b, if a<b and c>d.");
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

visit("sends the alternative that is chosen", FORM, async (page) => {
  await field(page, "address.city").fill("Oslo");
  await field(page, "pet.kind").selectOption({ label: "cat" });
  await field(page, "pet.lives").fill("9");
  await sendAs(page, "address", '""');
  await sendAs(page, "pet", "dog");
  assert.deepEqual(await sent(page), { address: "", pet: { kind: "dog" } });
  await sendAs(page, "address", "city");
  await sendAs(page, "pet", "cat");
  assert.deepEqual(await sent(page), { address: { city: "Oslo" }, pet: { kind: "cat", lives: 9 } });
});

visit("brings back no older value of a field", FORM, async (page) => {
  await field(page, "count").fill("4");
  await sendAs(page, "count", "JSON");
  await field(page, "count").fill("5,");
  await sendAs(page, "count", "integer");
  assert.equal(await field(page, "count").inputValue(), "");
  await sendAs(page, "count", "JSON");
  assert.equal(await field(page, "count").inputValue(), "5,");
});

visit("keeps digits as text where the schema says so", FORM, async (page) => {
  await field(page, "zip").fill("12345");
  await field(page, "parcel.label").fill("7");
  assert.deepEqual(await sent(page), { zip: "12345", parcel: { label: "7" } });
  assert.equal(await field(page, "zip").evaluate((control) => control.autocapitalize), "none");
});

visit("refuses what it could send only in part", FORM, async (page) => {
  const refusal = async () => {
    await press(page, "Run");
    return page.locator(".actions [role=alert]").textContent();
  };
  await press(page, "Add to tags");
  await press(page, "Add to tags");
  await page.keyboard.type("second");
  assert.equal(await refusal(), "tags.0 is empty. Fill it in, or remove it.");
  await press(page, "Remove tags.0");

  await field(page, "file").evaluate((control) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array((64 << 20) + 1)], "big.bin"));
    control.files = transfer.files;
    control.dispatchEvent(new Event("change"));
  });
  assert.equal(await refusal(), "file: the page sends no file of more than 64 MiB.");
  await field(page, "file").setInputFiles([]);

  await tab(page, "JSON");
  await json(page).fill(`{"count": 1, "tree": {"count": 2}, "any": {}, "\\u0063ount": 3}`);
  assert.equal(await refusal(), `Arguments: "\\u0063ount" is there twice`);
  await json(page).fill(`{"tree": {"count": 2}, "note": "\\"count\\":", "count": 1}`);
  assert.deepEqual(await sent(page), { tree: { count: 2 }, note: '"count":', count: 1 });
});

visit("puts nothing but text into a template", `${SHOP}#resources`, async (page) => {
  await sendAs(page, "name", "null");
  await press(page, "Read");
  await see(page, "name can only be text.");
});

visit("keeps text and result when a tool's definition changes", "/reworded#tools/note", async (page) => {
  const reword = async (edition) => {
    await choose(page, "reword");
    await run(page);
    await page.locator("#list").getByText(`Edition ${edition}`).waitFor();
    await choose(page, "note");
  };
  await field(page, "text").fill("milk");
  await run(page);
  await reword(2);
  assert.equal(await page.locator("#detail .prose").textContent(), "Edition 2");
  assert.equal(await field(page, "text").inputValue(), "milk");
  assert.equal(await result(page), "noted");

  await tab(page, "JSON");
  await json(page).fill(`{"text": "half`);
  await reword(3);
  assert.equal(await json(page).inputValue(), `{"text": "half`);
});
