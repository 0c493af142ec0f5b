import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const http = (name) => new StreamableHTTPClientTransport(new URL(`http://${process.env[name]}/mcp`));
const stdio = () => new StdioClientTransport({ command: process.env.EVERYTHING_BINARY, args: ["-stdio"] });

async function connect(t, transport) {
  const tasks = new TasksClientExtension();
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" }, extensions: [tasks] };
  const client = new Client({ name: "interop", version: "1.0.0" }, options);
  await client.connect(transport);
  t.after(() => client.close());
  return tasks;
}

async function start(tasks, name, args = {}) {
  const outcome = await tasks.callTool({ name, arguments: args });
  assert.equal(outcome.kind, "task");
  return outcome.task.taskId;
}

// finish returns how a task ends, and the status messages on the way.
async function finish(tasks, id) {
  const messages = [];
  const end = await tasks.waitFor(id, { onUpdate: (task) => void messages.push(task.statusMessage) });
  return { ...end, messages: messages.join("\n") };
}

for (const [name, transport] of Object.entries({ HTTP: () => http("EVERYTHING"), stdio })) {
  test(`a task asks, fails and is cancelled over ${name}`, async (t) => {
    const tasks = await connect(t, transport());
    assert.equal((await tasks.callTool({ name: "slow_compute", arguments: { seconds: 0 } })).kind, "result");

    const asking = await start(tasks, "confirm_delete", { filename: "a.txt" });
    const answered = await tasks.waitFor(asking, {
      onUpdate: async (task) => {
        for (const key of Object.keys(task.inputRequests ?? {})) {
          await tasks.update(asking, { [key]: { action: "accept", content: { confirm: true } } });
        }
      },
    });
    assert.equal(answered.result.content[0].text, "Deleted a.txt.");

    assert.equal((await finish(tasks, await start(tasks, "protocol_error_job"))).error.code, -32603);

    const slow = await start(tasks, "slow_compute", { seconds: 600 });
    await tasks.cancel(slow);
    assert.equal((await finish(tasks, slow)).status, "cancelled");
  });
}

test("a slow route", async (t) => {
  const tasks = await connect(t, http("EXPORTS"));
  const end = await finish(tasks, await start(tasks, "sumRevenue"));
  assert.deepEqual(end.result.structuredContent, { chair: 78000, lamp: 156000, table: 234000 });
  assert.match(end.messages, /adding up months \(\d+ of 12\)/);
});

test("a route that answers 202", async (t) => {
  const tasks = await connect(t, http("EXPORTS"));
  const [kept, dropped] = [await start(tasks, "startExport", { product: "lamp" }), await start(tasks, "startExport", { product: "chair" })];
  await tasks.cancel(dropped);
  assert.equal((await finish(tasks, dropped)).status, "cancelled");
  const end = await finish(tasks, kept);
  assert.match(end.result.content[0].text, /^day,product,cents\n2026-01-10,lamp,2000\n/);
  assert.match(end.messages, /read \d+ of 12 months/);
});
