// Run by view_test.go, which serves the host and the endpoints.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const { CHROMIUM, SERVER, MARKUP, MCPMOUNT_SCREENSHOTS } = process.env;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

// show is a test of a tool's view. It also fails on a script error or a breach of the policy.
function show(name, { width = 720, ...call }, steps) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width, height: 640 } });
    page.setDefaultTimeout(15_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load resource") && faults.push(message.text()));
    try {
      await page.goto(`${SERVER}/?${new URLSearchParams({ args: "{}", theme: "light", ...call })}`);
      await steps(page.frameLocator("iframe"), page);
      if (MCPMOUNT_SCREENSHOTS) await page.locator("iframe").screenshot({ path: `${MCPMOUNT_SCREENSHOTS}/${name.replace(/\W+/g, "-")}.png` });
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  });
}

const button = (view, name) => view.getByRole("button", { name, exact: true });
const status = (view, text) => view.getByRole("status").getByText(text, { exact: true }).waitFor();
const column = (view, n) => view.locator(`td:nth-child(${n})`).allTextContents();

for (const [server, tool, get, modern] of [
  ["/mcp", "listOrders", "getOrder", ""], ["/mcp", "listOrders", "getOrder", "yes"],
  ["/gateway", "shop_listOrders", "find_order", ""], ["/outer", "far_shop_listOrders", "far_find_order", "yes"],
]) {
  show(`a table sorts, pages and opens a row at ${server} ${modern && "in 2026-07-28"}`, { server, tool, modern }, async (view, page) => {
    await status(view, "8 of 20 rows");
    assert.deepEqual(await view.locator("th").allTextContents(), ["Order", "Product", "Status", "Placed on", "Quantity", "Total (€)"]);
    await button(view, "Total (€)").click();
    await status(view, "8 of 20 rows; only the 8 loaded are sorted");
    assert.deepEqual(await column(view, 6), ["6", "18", "27", "32", "36", "49", "96", "98"]);
    await button(view, "Show more").click();
    await view.getByText("16 of 20 rows").waitFor();
    await button(view, "Show more").click();
    await status(view, "20 rows");
    assert.equal(await button(view, "Show more").count(), 0);
    await button(view, "9007199254741029").click();
    await view.getByText("3 Example Street").waitFor();
    assert.deepEqual(await page.evaluate(() => window.calls), [`${tool} {"page":2}`, `${tool} {"page":3}`, `${get} {"orderId":"9007199254741029"}`]);
  });
}

// contrast returns WCAG's ratio for the least readable text in a page.
function contrast() {
  const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255)
    .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => getComputedStyle(node).backgroundColor === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : getComputedStyle(node).backgroundColor;
  return Math.min(...[...document.querySelectorAll("h1, td, button, p")].map((node) => {
    const ratio = luminance(getComputedStyle(node).color) / luminance(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}

show("views", { server: "/mcp", tool: "listOrders" }, async (view) => { // the picture in the manual
  await button(view, "Total (€)").click();
  await button(view, "Total (€)").click();
  assert.deepEqual((await column(view, 6)).slice(0, 2), ["98", "96"]);
});

show("the table follows the host's theme and tells its size", { server: "/mcp", tool: "listOrders", theme: "dark" }, async (view, page) => {
  await status(view, "8 of 20 rows");
  const frame = page.frames()[1];
  for (const [theme, background] of [["dark", "rgb(27, 27, 29)"], ["light", "rgb(255, 255, 255)"]]) {
    await page.evaluate((theme) => window.bridge.setHostContext({ theme }), theme);
    await frame.waitForFunction((colour) => getComputedStyle(document.body).backgroundColor === colour, background);
    assert.ok(await frame.evaluate(contrast) >= 4.5, theme);
  }
  await frame.waitForFunction(() => innerHeight > 300 && innerHeight === Math.ceil(document.body.getBoundingClientRect().height));
});

show("the table works by keyboard at 360 px", { server: "/mcp", tool: "listOrders", theme: "dark", width: 360 }, async (view, page) => {
  await status(view, "8 of 20 rows");
  const frame = page.frames()[1];
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const hasFocus = (text) => frame.waitForFunction((text) => document.activeElement.textContent === text, text);
  const overflows = () => frame.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  await press("Tab");
  await view.locator(".scroller:focus").waitFor();
  await press("Tab", "Enter");
  await view.locator('[aria-sort="ascending"] :focus').waitFor();
  assert.deepEqual((await column(view, 1)).slice(0, 2), ["9007199254741024", "9007199254741025"]);
  assert.equal(await overflows(), false);
  await press(...Array(6).fill("Tab"), "Enter");
  await view.getByText("8 Example Street").waitFor();
  await press("Escape");
  await hasFocus("9007199254741024");
  await press("Enter");
  await view.getByText("8 Example Street").waitFor();
  assert.equal(await overflows(), false);
});

show("a result stays text", { server: "/odd", tool: "markup" }, async (view, page) => {
  await status(view, "1 row");
  assert.deepEqual(await view.locator("td").allTextContents(), [MARKUP, "1 field", "0"]);
  await view.locator("td button").click();
  await view.locator("summary").click();
  await view.getByText("javascript:window.ran=1").waitFor();
  assert.equal(await view.locator("main :is(img, script, a)").count(), 0);
  assert.equal(await page.frames()[1].evaluate(() => window.ran), undefined);
});

show("the view gets all of a result that the model gets shortened", { server: "/odd", tool: "large", modern: "yes" }, async (view, page) => {
  await status(view, "100 of 5,000 rows");
  const { content, structuredContent } = await page.evaluate(() => window.result);
  assert.ok(JSON.stringify([content, structuredContent]).length < 40_000);
  await button(view, "ID").click();
  await view.locator('[aria-sort="ascending"] button').click();
  assert.deepEqual((await column(view, 1)).slice(0, 2), ["9007199254745991", "9007199254745990"]);
});

show("pages that are only counted", { server: "/odd", tool: "counted" }, async (view) => {
  await button(view, "Show more").click();
  await status(view, "4 rows; there may be more");
  await button(view, "Show more").click();
  await status(view, "4 rows");
  assert.deepEqual(await column(view, 1), ["1", "2", "3", "4"]);
});

show("a list in an object, by cursor", { server: "/odd", tool: "wrapped" }, async (view) => {
  await status(view, "1 row; there are more");
  await button(view, "Show more").click();
  await status(view, "2 rows");
});

show("a row whose key is in its URL, and is not its id", { server: "/odd", tool: "issues" }, async (view) => {
  await button(view, "900").click();
  await view.getByText("Issue 7").waitFor();
});

show("numbers keep their digits, and the members around a list are shown", { server: "/odd", tool: "ledger" }, async (view) => {
  await button(view, "Amount").click();
  assert.deepEqual(await view.locator("th").allTextContents(), ["Amount", "Fee", "Void"]);
  assert.deepEqual(await column(view, 1), ["0.123456789012345678901", "0.123456789012345678902", "1e400"]);
  assert.deepEqual(await column(view, 2), ["-1E2", "10.50", "9"]);
  assert.deepEqual(await view.locator("dt, dd").allTextContents(), ["Closing balance", "12345678901234567.891", "Warning", "Provisional"]);
  await button(view, "0.123456789012345678902").click();
  await view.getByText("Entry of 0.123456789012345678902").waitFor();
});

const throughSearch = (name, args) => ({ server: "/many", tool: "call_read_tool", args: JSON.stringify({ name, arguments: args }) });

show("further pages through search", throughSearch("wrapped"), async (view, page) => {
  await button(view, "Show more").click();
  await status(view, "2 rows");
  assert.deepEqual(await page.evaluate(() => window.calls), ['call_read_tool {"name":"wrapped","arguments":{"cursor":"b"}}']);
});

show("a row opens through search", throughSearch("issues"), async (view) => {
  await button(view, "900").click();
  await view.getByText("Issue 7").waitFor();
});

show("a result without a rule is folded", throughSearch("query_result", { tool: "issues" }), async (view) => {
  await view.locator("summary").getByText("Result").click();
  await view.locator("details[open] > dl").waitFor();
});

show("a failure is shown", { server: "/odd", tool: "missing" }, (view) => view.getByRole("alert").getByText("404").waitFor());

show("a page without a build step", { server: "/gateway", tool: "shop_getSales", args: '{"status":"paid"}' }, async (view, page) => {
  await view.getByText("Kettle").waitFor();
  assert.equal(await view.getByRole("combobox").inputValue(), "paid");
  await view.getByRole("combobox").selectOption("refunded");
  await view.getByText("€64", { exact: true }).waitFor();
  assert.deepEqual(await page.evaluate(() => window.calls), ['shop_getSales {"status":"refunded"}']);
});

for (const [server, tool] of [["/weather", "get-weather"], ["/gateway", "sky_get-weather"], ["/outer", "far_sky_get-weather"]]) {
  show(`a Vite bundle with the official library at ${server}`, { server, tool }, async (view) => {
    await view.getByText("30000 hours </script><!--").waitFor();
    assert.equal(await view.locator("h1").evaluate((node) => getComputedStyle(node).color), "rgb(1, 2, 3)");
    assert.equal(await view.locator("img").evaluate((node) => node.decode().then(() => node.naturalWidth)), 24);
    await button(view, "Refresh").click();
    await view.getByText("refreshed, in Celsius").waitFor();
  });
}
