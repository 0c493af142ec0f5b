// What the tests of the page share.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const { CHROMIUM, SERVER, MCPMOUNT_SCREENSHOTS } = process.env;
export const SHOP = "/api/v1/mcp";

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"], // oidc-provider's pages ask for a web font
});
after(() => browser.close());

// visit is a test on the page at path. It also fails on a script error, a breach of the
// policy, or a request to anywhere but the endpoint and, to sign in, the given origins.
// tolerated matches an error in the console that the test brings about.
export function visit(name, path, steps, { origins = [], tolerated, ...options } = {}) {
  test(name, async () => {
    const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, permissions: ["clipboard-read", "clipboard-write"], ...options });
    const page = await context.newPage();
    context.setDefaultTimeout(30_000);
    const address = new URL(path, SERVER), faults = [];
    const isExpected = (url) => origins.includes(url.origin) || (url.origin === address.origin && url.pathname === address.pathname);
    page.on("pageerror", (error) => faults.push(error.message));
    const isFault = (text) => !text.startsWith("Failed to load resource") && !tolerated?.test(text);
    page.on("console", (message) => message.type() === "error" && isFault(message.text()) && faults.push(message.text()));
    page.on("request", (request) => isExpected(new URL(request.url())) || faults.push(request.url()));
    try {
      await page.goto(address.href);
      await page.locator("#state", { hasNotText: "Connecting" }).waitFor();
      await steps(page);
    } finally {
      if (MCPMOUNT_SCREENSHOTS) await page.screenshot({ path: `${MCPMOUNT_SCREENSHOTS}/${name.replace(/\W+/g, "-")}.png`, fullPage: true });
      await context.close();
      assert.deepEqual(faults, []);
    }
  });
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const tab = (page, name) => page.getByRole("tab", { name }).click();
export const field = (page, name) => page.locator(`[name="${name}"]`);
export const names = (page) => page.locator("#list code").allTextContents();
export const see = (page, text) => page.getByText(text).first().waitFor();
export const choose = (page, name) => page.locator("#list").getByText(name, { exact: true }).click();

export async function result(page) {
  await page.getByRole("heading", { name: "Result" }).waitFor();
  return page.locator(".output :is(pre, .notice)").first().textContent();
}

export async function run(page, verb = "Run") {
  await press(page, verb);
  return result(page);
}
