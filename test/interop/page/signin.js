// Signing in, at examples/login.
import assert from "node:assert/strict";
import { choose, press, run, see, tab, visit } from "./kit.js";

const { LOGIN } = process.env;

async function inPopup(page, label, steps) {
  const opening = page.context().waitForEvent("page");
  await press(page, label);
  await steps(await opening);
}

async function logIn(popup) {
  await popup.locator("[name=user]").fill("alice");
  await popup.locator("[name=password]").fill("demo");
  await popup.keyboard.press("Enter");
}

visit("signs in, steps up and signs out", `${LOGIN}/mcp`, async (page) => {
  await see(page, "Not signed in");
  await inPopup(page, "Sign in", async (popup) => {
    await logIn(popup);
    await press(popup, "Allow");
  });
  await choose(page, "whoami");
  assert.match(await run(page), /alice/);
  assert.doesNotMatch(await page.locator("#setup-text").textContent(), /MCP_TOKEN/);

  await choose(page, "setNote");
  await tab(page, "JSON");
  await page.getByLabel("Arguments as JSON").fill(`{"body":{"text":"milk"}}`);
  assert.match(await run(page), /HTTP 403.*notes:write/s);
  await inPopup(page, "Sign in for more access", (popup) => press(popup, "Allow"));
  await page.locator("#state", { hasText: "Signed in" }).waitFor();
  assert.match(await run(page), /milk/);

  await press(page, "Sign out");
  await see(page, "Not signed in");
}, { origins: [LOGIN] });

visit("says that a sign-in was denied", `${LOGIN}/mcp`, async (page) => {
  await inPopup(page, "Sign in", async (popup) => {
    await logIn(popup);
    await press(popup, /Deny|Cancel/);
  });
  await see(page, "You are not signed in");
}, { origins: [LOGIN] });
