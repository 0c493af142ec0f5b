import assert from "node:assert/strict";
import { test } from "node:test";

import { createMCPClient, ElicitationRequestSchema } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as StdioTransport } from "@ai-sdk/mcp/mcp-stdio";
import { MultiServerMCPClient } from "@langchain/mcp-adapters";

const url = (name) => `http://${process.env[name]}/mcp`;
const command = {
  command: process.env.CLI,
  args: ["serve", "--stdio", "--spec", "../../../examples/petstore/openapi.yaml", "--base-url", `http://${process.env.PETSTORE}`],
};

// call returns what the framework would hand its model, as text.
async function usePets(names, call) {
  for (const name of ["createPet", "deletePet", "getPet", "listPets", "updatePet"]) assert.ok(names.includes(name), name);
  const created = await call("createPet", { body: { name: "Mochi", species: "cat" } });
  const id = Number(/"id\\*":(\d+)/.exec(created)[1]);
  assert.match(await call("updatePet", { id, body: { status: "sold" } }), /sold/);
  assert.match(await call("deletePet", { id }), /204/);
  assert.match(await call("getPet", { id }), /404/);
}

async function aiSDK(t, options) {
  const client = await createMCPClient(options);
  t.after(() => client.close());
  const tools = await client.tools();
  const call = async (name, args = {}) => JSON.stringify(await tools[name].execute(args, { toolCallId: "1", messages: [] }));
  return { client, names: Object.keys(tools), call };
}

for (const [version, protocolVersionDiscovery] of [["2026-07-28", true], ["2025-11-25", false]]) {
  test(`AI SDK in ${version}: petstore`, async (t) => {
    const { names, call } = await aiSDK(t, { transport: { type: "http", url: url("PETSTORE") }, protocolVersionDiscovery });
    await usePets(names, call);
  });
  test(`AI SDK in ${version}: resources, prompts and questions`, async (t) => {
    const { client, call } = await aiSDK(t, { transport: { type: "http", url: url("EVERYTHING") }, protocolVersionDiscovery, capabilities: { elicitation: {} } });
    assert.ok((await call("test_client_facts")).includes(`speaks ${version}`));
    assert.match((await client.readResource({ uri: "test://template/7/data" })).contents[0].text, /"id":"7"/);
    assert.equal((await client.experimental_getPrompt({ name: "test_prompt_with_image" })).messages[0].content.type, "image");
    client.onElicitationRequest(ElicitationRequestSchema, async () => ({ action: "accept", content: { name: "guest", color: "green" } }));
    assert.match(await call("test_input_required_result_multi_round"), /guest likes green/);
  });
}

test("AI SDK: the command, over stdio", async (t) => {
  const { names, call } = await aiSDK(t, { transport: new StdioTransport(command) });
  await usePets(names, call);
});

async function langChain(t, server) {
  const client = new MultiServerMCPClient({ mcpServers: { server }, prefixToolNameWithServerName: false });
  t.after(() => client.close());
  const tools = await client.getTools();
  const call = (name, args = {}) => tools.find((tool) => tool.name === name).invoke(args).then(JSON.stringify, String);
  return { names: tools.map((tool) => tool.name), call };
}

for (const [name, server] of [["petstore", { transport: "http", url: url("PETSTORE") }], ["the command, over stdio", { transport: "stdio", ...command }]]) {
  test(`LangChain: ${name}`, async (t) => {
    const { names, call } = await langChain(t, server);
    await usePets(names, call);
  });
}

test("LangChain: kinds of content", async (t) => {
  const { call } = await langChain(t, { transport: "http", url: url("EVERYTHING") });
  assert.match(await call("test_simple_text"), /simple text/);
  assert.match(await call("test_image_content"), /image\/png/);
});
