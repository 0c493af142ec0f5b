import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport as SSE1 } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HTTP1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { WebSocketClientTransport as Socket1 } from "@modelcontextprotocol/sdk/client/websocket.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const info = { name: "interop", version: "1.0.0" };
const capabilities = { elicitation: { form: {} }, sampling: {}, roots: {} };
const schemas = {
  "elicitation/create": types.ElicitRequestSchema,
  "sampling/createMessage": types.CreateMessageRequestSchema,
  "roots/list": types.ListRootsRequestSchema,
  "notifications/message": types.LoggingMessageNotificationSchema,
  "notifications/tools/list_changed": types.ToolListChangedNotificationSchema,
  "notifications/resources/updated": types.ResourceUpdatedNotificationSchema,
};

// The two SDKs, behind one shape.
const sdk1 = {
  name: "sdk 1.x", version: "2025-11-25", HTTP: HTTP1, Stdio: Stdio1,
  make: () => new Client1(info, { capabilities }),
  key: (method) => schemas[method],
  call: (client, params, options) => client.callTool(params, undefined, options),
};
const client2 = (version, mode) => ({
  name: `client 2.x in ${version}`, version, HTTP: v2.StreamableHTTPClientTransport, Stdio: Stdio2,
  make: () => new v2.Client(info, { capabilities, versionNegotiation: { mode } }),
  key: (method) => method,
  call: (client, params, options) => client.callTool(params, options),
});
const sdks = [sdk1, client2("2025-11-25", "legacy"), client2("2026-07-28", "auto")];

const url = (name, scheme = "http") => new URL(`${scheme}://${process.env[name]}/mcp`);
const text = (result) => result.content.map((block) => block.text).join("\n");

async function connect(t, sdk, transport) {
  const client = sdk.make();
  client.setRequestHandler(sdk.key("elicitation/create"), () => ({ action: "accept", content: { name: "guest", color: "green" } }));
  client.setRequestHandler(sdk.key("sampling/createMessage"), () => ({ role: "assistant", model: "m", content: { type: "text", text: "hello" } }));
  client.setRequestHandler(sdk.key("roots/list"), () => ({ roots: [{ uri: "file:///project" }] }));
  await client.connect(transport);
  t.after(() => client.close());
  return { client, call: (name, args = {}, options, _meta) => sdk.call(client, { name, arguments: args, _meta }, options) };
}

async function usePets(t, sdk, transport) {
  const { client, call } = await connect(t, sdk, transport);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["createPet", "deletePet", "getPet", "listPets", "updatePet", "query_result", "batch_call"]);
  const counted = await call("query_result", { tool: "listPets", where: "@.name=='Biscuit'", count: true });
  assert.equal(JSON.parse(counted.content[0].text).count, 1);
  const { structuredContent: pet } = await call("createPet", { body: { name: "Mochi", species: "cat" } });
  assert.equal((await call("updatePet", { id: pet.id, body: { status: "sold" } })).structuredContent.status, "sold");
  assert.match(text(await call("deletePet", { id: pet.id })), /204/);
  assert.equal((await call("getPet", { id: pet.id })).isError, true);
  assert.match(text(await call("listPets", { limit: 0 })), /limit/);
}

async function useEverything(t, sdk, transport) {
  const { client, call } = await connect(t, sdk, transport);
  const modern = sdk.version >= "2026";
  const heard = [];
  for (const method of Object.keys(schemas).filter((method) => method.startsWith("notifications/"))) {
    client.setNotificationHandler(sdk.key(method), () => heard.push(method));
  }
  assert.equal(text(await call("test_client_facts")), `interop 1.0.0 speaks ${sdk.version}`);
  await client.listTools();
  assert.equal(text(await call("test_mirrored_header", { region: "zürich" })), '{"region":"zürich"}');
  assert.match((await client.readResource({ uri: "test://template/7/data" })).contents[0].text, /"id":"7"/);
  assert.equal((await client.getPrompt({ name: "test_prompt_with_image" })).messages[0].content.type, "image");

  const progress = [];
  await call("test_tool_with_progress", {}, { onprogress: (p) => progress.push(p.progress) });
  assert.deepEqual(progress, [0, 50, 100]);
  if (!modern) await client.setLoggingLevel("info");
  await call("test_tool_with_logging", {}, undefined, modern ? { "io.modelcontextprotocol/logLevel": "info" } : undefined);
  assert.equal(heard.splice(0).length, 3);

  assert.equal(text(await call("test_input_required_result_multiple_inputs")), "guest; LLM response: hello; Roots: file:///project");
  assert.equal(text(await call("test_input_required_result_multi_round")), "guest likes green");

  const uri = "test://watched-resource";
  await (modern ? client.listen({ toolsListChanged: true, resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
  for (const [tool, method] of [["test_trigger_tool_change", "notifications/tools/list_changed"], ["test_trigger_resource_update", "notifications/resources/updated"]]) {
    await call(tool);
    for (let i = 0; i < 1000 && !heard.includes(method); i++) await sleep(10);
    assert.ok(heard.includes(method), method);
  }

  const abort = new AbortController();
  await assert.rejects(call("test_wait", { ms: 60000 }, { signal: abort.signal, onprogress: () => abort.abort() }));
  assert.match(text(await call("test_simple_text")), /simple text/);
}

for (const sdk of sdks) {
  const cli = { command: process.env.CLI, args: ["serve", "--stdio", "--spec", "../../../examples/petstore/openapi.yaml", "--base-url", `http://${process.env.PETSTORE}`] };
  test(`${sdk.name}: petstore`, (t) => usePets(t, sdk, new sdk.HTTP(url("PETSTORE"))));
  test(`${sdk.name}: petstore through the command, over stdio`, (t) => usePets(t, sdk, new sdk.Stdio(cli)));
  test(`${sdk.name}: Streamable HTTP`, (t) => useEverything(t, sdk, new sdk.HTTP(url("EVERYTHING"))));
  test(`${sdk.name}: stdio`, (t) => useEverything(t, sdk, new sdk.Stdio({ command: process.env.EVERYTHING_BINARY, args: ["-stdio"] })));
}
test("sdk 1.x: WebSocket", (t) => useEverything(t, sdk1, new Socket1(url("EVERYTHING", "ws"))));
test("sdk 1.x: HTTP+SSE", (t) => useEverything(t, sdk1, new SSE1(url("EVERYTHING"))));
test("client 2.x: HTTP+SSE", (t) => useEverything(t, sdks[1], new v2.SSEClientTransport(url("EVERYTHING"))));
test("client 2.x in 2026-07-28: WebSocket", (t) => useEverything(t, sdks[2], new Socket1(url("EVERYTHING", "ws"))));
