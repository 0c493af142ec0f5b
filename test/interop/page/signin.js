// Signing in, at examples/login and at oidc-provider.
import assert from "node:assert/strict";
import { choose, press, run, see, tab, visit } from "./kit.js";

const { LOGIN, ISSUER, OUTSIDE } = process.env;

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
  assert.match(await run(page), /^HTTP 403.*notes:write$/);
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
  await see(page, "No access was given");
}, { origins: [LOGIN] });

// oidc-provider registers clients, but has no CORS on that endpoint.
visit("signs in at an outside server with a given client ID", OUTSIDE, async (page) => {
  await press(page, "Sign in");
  await see(page, `with the redirect URI ${OUTSIDE}, and give its ID.`);
  const client = JSON.stringify({ redirect_uris: [OUTSIDE], token_endpoint_auth_method: "none" });
  const response = await fetch(`${ISSUER}/reg`, { method: "POST", headers: { "Content-Type": "application/json" }, body: client });
  const { client_id: id } = await response.json();
  await page.getByLabel("Client ID").fill(id);
  await inPopup(page, "Sign in", async (popup) => {
    await popup.locator("[name=login]").fill("alice");
    await popup.locator("[name=password]").fill("any");
    await popup.keyboard.press("Enter");
    await press(popup, "Continue");
  });
  await choose(page, "listPets");
  assert.equal(await run(page), "GET by alice");

  await choose(page, "addPet");
  assert.match(await run(page), /^HTTP 403.*pets:write/);
  await inPopup(page, "Sign in for more access", (popup) => press(popup, "Continue"));
  await page.locator("#state", { hasText: "Signed in" }).waitFor();
  assert.equal(await run(page), "POST by alice");

  await page.reload();
  await press(page, "Sign in");
  await see(page, "and give its ID.");
  assert.equal(await page.getByLabel("Client ID").inputValue(), id);
}, { origins: [ISSUER, new URL(OUTSIDE).origin], tolerated: /\/reg' from origin .* blocked by CORS/ });
