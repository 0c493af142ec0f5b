// Run by view_test.go. The official client checks each file against its skill's manifest.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";

for (const [path, root] of [["/mcp", "skill://refunds"], ["/gateway", "skill://shop/refunds"], ["/outer", "skill://far/shop/refunds"]]) {
  for (const mode of ["auto", "legacy"]) {
    test(`skills at ${path}, ${mode}`, async (t) => {
      const client = new Client({ name: "test", version: "1.0.0" }, { versionNegotiation: { mode } });
      await client.connect(new StreamableHTTPClientTransport(new URL(process.env.SERVER + path)));
      t.after(() => client.close());
      const skills = new SkillsClient(client);
      const { skills: [skill] } = await skills.list();
      assert.deepEqual((await skills.get(`${root}/SKILL.md`)).skill, skill);
      assert.equal((await skills.read(skill)).frontmatter.name, "refunds");
      const policy = await skills.read(skill, "references/policy.md");
      assert.ok(policy.verified);
      assert.match(policy.text, /30 days/);
      assert.deepEqual((await skills.readDirectory(root)).resources.map(({ uri }) => uri), [`${root}/SKILL.md`, `${root}/references`]);
    });
  }
}
