// Run by page_test.go, which serves the endpoints.
import assert from "node:assert/strict";
import { choose, field, names, press, result, run, see, SHOP, tab, visit } from "./kit.js";
import "./forms.js";
import "./signin.js";

const { SERVER, MARKUP, KEY } = process.env;
const TOOLS = ["ask", "cancelled", "count", "grow", "markup", "order", "refuse", "slow", "wait", "whoami"];

visit("lists every page and searches", SHOP, async (page) => {
  assert.equal(await page.title(), "Corner Shop");
  await see(page, "Orders ship on weekdays.");
  assert.deepEqual(await names(page), TOOLS);
  for (const query of ["put /orders", "CHECKOUT"]) {
    await page.getByRole("searchbox").fill("zebra");
    await see(page, "Nothing matches.");
    await page.getByRole("searchbox").fill(query);
    await see(page, "Change an order.");
    assert.deepEqual(await names(page), ["order"]);
  }
});

visit("browses and searches a catalogue that a model must search", "/customers", async (page) => {
  await see(page, "and searches for the others.");
  await press(page, /^Show more/);
  assert.ok((await names(page)).includes("getThing399"));
  await page.getByRole("searchbox").fill("create customer");
  await page.keyboard.press("Enter");
  await page.locator("#detail h2", { hasText: "PostCustomers" }).waitFor();
  assert.equal(await run(page), "POST /customers");
  await see(page, "a model reads 15 bytes, about 4 tokens");
});

visit("opens no DELETE unasked", "/customers", async (page) => {
  assert.equal((await names(page))[0], "DeleteCustomers");
  assert.equal(await page.locator("#detail h2").textContent(), "PostCustomers");
  await page.getByRole("searchbox").fill("custo");
  await page.locator("#list").getByText("getThing0", { exact: true }).waitFor({ state: "detached" });
  assert.deepEqual((await names(page)).slice(0, 2), ["PostCustomers", "DeleteCustomers"]);
});

visit("stays with a tool that was chosen during a search", SHOP, async (page) => {
  const { promise: released, resolve: release } = Promise.withResolvers();
  await page.route(/tools=search/, async (route) => {
    await released;
    await route.continue();
  });
  await page.getByRole("searchbox").fill("count");
  await choose(page, "order");
  release();
  await page.locator("#list").getByText("whoami").waitFor({ state: "detached" });
  assert.equal(await page.locator("#detail h2").textContent(), "order");
});

visit("follows links, the Back button and a changed list", `${SHOP}#tools/gone`, async (page) => {
  await see(page, "is called gone.");
  assert.equal(await page.locator("#detail form").count(), 0);
  await choose(page, "order");
  await field(page, "id").fill("7");
  await choose(page, "grow");
  await run(page);
  await page.locator("#list").getByText("grown").waitFor();
  await run(page); // which removes it again
  await page.goBack();
  assert.equal(await field(page, "id").inputValue(), "7");
});

visit("follows a task and its question", `${SHOP}#tools/slow`, async (page) => {
  await press(page, "Run");
  await field(page, "name").fill("Ada");
  await press(page, "Accept");
  assert.equal(await result(page), "a task for Ada");
});

visit("copies the set-up, with the view and no token", `${SHOP}?access_token=secret&tags=checkout&b`, async (page) => {
  const url = `${SERVER}${SHOP}?tags=checkout`;
  assert.doesNotMatch(await page.locator("body").textContent(), /=secret/);
  const copy = async (client) => {
    await tab(page, client);
    await page.locator("#copy-setup").click();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  assert.equal(await copy("Claude Code"), `claude mcp add --transport http corner-shop '${url}'`);
  assert.deepEqual(JSON.parse(await copy("Cursor")), { mcpServers: { "corner-shop": { url } } });
  assert.deepEqual(JSON.parse(await copy("VS Code")), { servers: { "corner-shop": { type: "http", url } } });
});

for (const [colorScheme, background] of [["light", "rgb(246, 246, 248)"], ["dark", "rgb(15, 15, 20)"]]) {
  visit(`runs a form ${colorScheme}`, `${SHOP}#tools/order`, async (page) => {
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), background);
    await press(page, "Run");
    await see(page, "id is required.");
    await field(page, "id").fill("9007199254740993");
    assert.equal((await run(page)).replace(/\s/g, ""), `{"id":9007199254740993}`);

    await field(page, "region").fill("Zürich");
    await field(page, "rush").selectOption("false");
    await field(page, "size").selectOption({ label: "3" });
    await press(page, "Add to body.items");
    await page.keyboard.type("a");
    await press(page, "Run");
    await see(page, "body.street is required.");
    await field(page, "body.street").fill("12");
    assert.equal((await run(page)).replace(/\s/g, ""), `{"id":9007199254740993,"region":"Zürich","rush":false,"size":3,"body":{"street":"12","items":["a"]}}`);
  }, { colorScheme });
}

visit("keeps an unlisted property", `${SHOP}#tools/order`, async (page) => {
  await field(page, "id").fill("7");
  await tab(page, "JSON");
  const json = page.getByLabel("Arguments as JSON");
  assert.deepEqual(JSON.parse(await json.inputValue()), { id: 7 });
  await json.fill(`{"id": 8, "extra": null}`);
  await tab(page, "Form");
  assert.equal(await field(page, "id").inputValue(), "8");
  await tab(page, "JSON");
  assert.deepEqual(JSON.parse(await run(page)), { id: 8, extra: null });
});

visit("works by keyboard", SHOP, async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.type("orde");
  await page.keyboard.press("Enter");
  await page.locator("[name=id]:focus").waitFor();
  await page.keyboard.type("5");
  await page.keyboard.press("Enter");
  assert.deepEqual(JSON.parse(await result(page)), { id: 5 });
  await page.getByRole("searchbox").fill("");
  await page.getByRole("tab", { name: "Tools" }).press("ArrowLeft");
  await field(page, "who").waitFor();
  assert.deepEqual(await names(page), ["grüßen"]);
});

for (const [era, path] of [["modern", SHOP], ["older", "/old"]]) {
  visit(`shows progress and cancels ${era}`, `${path}#tools/wait`, async (page) => {
    await press(page, "Run");
    await see(page, "kneading");
    assert.equal(await page.getByRole("progressbar").getAttribute("value"), "0.25");
    if (era === "modern") await see(page, "warning: the oven is cold");
    await press(page, "Cancel");
    await page.locator(".output").getByText("Cancelled").waitFor();
    await choose(page, "cancelled");
    for (let tries = 0; await run(page) !== "cancelled: 1"; tries++) assert.ok(tries < 50, "the server never saw it");
  });
}

visit("answers a question", `${SHOP}#tools/ask`, async (page) => {
  await press(page, "Run");
  await press(page, "Decline");
  assert.match(await result(page), /declined/);
  await press(page, "Run");
  await see(page, "Who is it for?");
  await field(page, "name").fill("Ada");
  await field(page, "age").fill("1.5");
  await press(page, "Accept");
  await see(page, "age must be a whole number.");
  await field(page, "age").fill("1e30");
  await press(page, "Accept");
  await see(page, "it did not take this answer.");
  await field(page, "age").fill("36");
  assert.equal(await run(page, "Accept"), "for Ada");
});

visit("reads a resource and gets a prompt", `${SHOP}#resources`, async (page) => {
  await field(page, "name").fill("tea & jam");
  await field(page, "sort").fill("price");
  assert.equal(await run(page, "Read"), "read shop://shelves/tea%20%26%20jam?sort=price");
  await tab(page, "Prompts");
  await field(page, "who").fill("you");
  assert.equal(await run(page, "Get"), "hello you");
});

visit("keeps markup as text", `${SHOP}#tools/markup`, async (page) => {
  assert.equal(await run(page), MARKUP);
  assert.equal(await page.locator("#detail .prose").textContent(), MARKUP);
  assert.deepEqual(await page.evaluate(async () => {
    await document.images[0].decode();
    return [window.ran, document.scripts.length, [...document.images].map((image) => image.naturalWidth), [...document.links].map((link) => link.href.split(";")[0])];
  }), [undefined, 1, [1], ["data:application/octet-stream"]]);
  assert.equal(await page.getByRole("link", { name: "Save" }).getAttribute("download"), "saved.html");
});

visit("explains a refusal", `${SHOP}#tools/refuse`, async (page) => {
  assert.equal(await run(page), "HTTP 403: not yours\nScopes to ask for: orders:write");
  assert.equal(await page.locator("#state").textContent(), "Needs more access");
  assert.ok(await page.getByLabel("Bearer token").isHidden());
});

for (const path of ["/guarded", "/locked"]) {
  visit(`takes a token at ${path}`, path, async (page) => {
    await see(page, "Needs a token");
    assert.doesNotMatch(await page.content(), /Corner Shop|whoami/);
    const use = async (token) => {
      await page.getByLabel("Bearer token").fill(token);
      await page.keyboard.press("Enter");
    };
    await use("wrong");
    await see(page, "Token refused");
    assert.match(await page.locator("#problem").textContent(), /^HTTP 401: [a-z ]+$/);
    await use(` Bearer ${KEY} `);
    await choose(page, "whoami");
    assert.deepEqual(await names(page), TOOLS);
    assert.match(await page.locator("#setup-text").textContent(), /Bearer \$MCP_TOKEN/);
    assert.doesNotMatch(await page.content() + JSON.stringify(await page.context().storageState()) + page.url(), new RegExp(KEY));
    assert.equal(await run(page), `Bearer ${KEY}`);
    await choose(page, "order");
    await field(page, "id").fill("7");
    await press(page, "Token set");
    await use("mistyped");
    await see(page, "Token refused");
    await use(KEY);
    assert.equal(await field(page, "id").inputValue(), "7");
    await press(page, "Token set");
    await press(page, "Forget");
    await see(page, "Needs a token");
    assert.deepEqual(await names(page), []);
  });
}

visit("copes with a crowd and a large result", "/crowd#tools/tool_1199", async (page) => {
  await see(page, "899 left");
  assert.equal(await page.locator("#detail h2").textContent(), "tool_1199");
  const [list, row] = await Promise.all(["#list", "#list [aria-selected=true]"].map((selector) => page.locator(selector).boundingBox()));
  assert.ok(row.y + row.height <= list.y + list.height + 1, "the chosen row is out of sight");
  await run(page);
  await see(page, "This is the start of 1,600,003 characters.");
});

visit("fits a phone", `${SHOP}#tools/order`, async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await field(page, "id").fill("7");
  await page.keyboard.press("Enter");
  await result(page);
  const box = await page.locator(".output pre").first().boundingBox();
  assert.ok(box.y >= 0 && box.y + box.height <= 800, "the result is out of sight");
}, { viewport: { width: 390, height: 800 } });
