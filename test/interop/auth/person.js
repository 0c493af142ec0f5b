// A person at Chromium, on a phone and without scripts. Run by itself, it takes
// the lines "signIn URL" and "revokeAll URL", and answers each with a line.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export async function newPerson() {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  const page = await browser.newPage({ javaScriptEnabled: false, viewport: { width: 320, height: 568 }, isMobile: true });
  const complaints = [];
  page.on("console", (message) => message.text().includes("Content Security Policy") && complaints.push(message.text()));
  const press = (name) => page.getByRole("button", { name, exact: true }).click();

  async function open(address) {
    await page.goto(String(address));
    if (new URL(page.url()).pathname === "/login") {
      await page.fill("[name=user]", "alice");
      await page.fill("[name=password]", "demo");
      await press("Log in");
    }
    await page.locator("main").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
    assert.deepEqual(complaints, []);
  }

  return {
    // signIn returns the address at which the browser arrives.
    async signIn(address, ...words) {
      await open(address);
      const back = new URL(new URL(address).searchParams.get("redirect_uri"));
      const text = await page.locator("main").innerText();
      for (const word of ["Notes", "alice", back.host, ...words]) assert.ok(text.includes(word), `${word} is not in ${text}`);
      await press("Allow");
      await page.waitForURL((url) => url.host === back.host);
      return new URL(page.url());
    },
    async revokeAll(address) {
      await open(new URL("/oauth/apps", address));
      await press("Revoke all");
      await page.getByText("No app has access").waitFor();
      return "revoked";
    },
    leave: () => browser.close(),
  };
}

if (process.argv[1] === import.meta.filename) {
  const person = await newPerson();
  try {
    for await (const line of createInterface(process.stdin)) {
      const [action, address] = line.split(" ");
      console.log(String(await person[action](address)));
    }
  } finally {
    await person.leave();
  }
}
