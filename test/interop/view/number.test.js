import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

const ExactNumber = runInNewContext(`${readFileSync("../../../view/assets/table.number.js")}; ExactNumber`);

test("the table orders numbers by all their digits, however they are written", () => {
  let seed = 1;
  const random = (n) => (seed = seed * 48271 % 2147483647) % n;
  // written returns units / 10^20, with the point anywhere.
  const written = (units) => {
    const places = 1 + random(20);
    return new ExactNumber(`${String(units).slice(0, -places)}.${String(units).slice(-places)}e${places - 20}`);
  };
  for (let i = 0; i < 500; i++) {
    const base = BigInt(random(2) ? 1 : -1) * (10n ** 24n + BigInt(random(1e9)));
    const step = random(3) - 1;
    assert.equal(ExactNumber.compare(written(base + BigInt(step)), written(base)), step);
  }
});

test("a number goes to a host as a string only if the host would change it", () => {
  const sent = ["10.50", "1e3", "9007199254740993", "0.123456789012345678901", "1e400"].map((text) => new ExactNumber(text));
  assert.equal(JSON.stringify(sent), '[10.5,1000,"9007199254740993","0.123456789012345678901","1e400"]');
});
