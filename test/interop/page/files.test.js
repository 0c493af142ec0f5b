// Run by files_test.go, which makes the links.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const { CHROMIUM, UPLOAD, DOWNLOAD } = process.env;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

test("the form takes one file, whose name stays text", async () => {
  const name = "<img src=x onerror=alert(1)> Größe.txt";
  const page = await browser.newPage();
  await page.goto(UPLOAD);
  await page.getByLabel("File").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from("Zoë") });
  await page.getByRole("button", { name: "Upload" }).click();
  await page.getByText(`Received ${name} of 4 bytes`).waitFor();
  assert.equal(await page.locator("img").count(), 0);

  await page.goto(UPLOAD);
  assert.match(await page.getByRole("status").textContent(), /has taken its file already/);
});

test("a file that is a page is saved, and never shown", async () => {
  const page = await browser.newPage();
  const download = page.waitForEvent("download");
  await assert.rejects(page.goto(DOWNLOAD));
  assert.equal((await download).suggestedFilename(), "page.html");
  assert.equal(page.url(), "about:blank");
});
