// A host of MCP Apps, made of the official client and bridge. It calls the tool
// that its URL names, and shows the view under the specification's default policy.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AppBridge, PostMessageTransport, RESOURCE_MIME_TYPE, getToolUiResourceUri, isToolVisibilityModelOnly } from "@modelcontextprotocol/ext-apps/app-bridge";

const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";
const { server, tool, args, theme, modern } = Object.fromEntries(new URLSearchParams(location.search));
const info = { name: "test-host", version: "1.0.0" };

const client = new Client(info, {
  capabilities: { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } },
  versionNegotiation: { mode: modern ? "auto" : "legacy" },
});
await client.connect(new StreamableHTTPClientTransport(new URL(server, location.href)));
const { tools } = await client.listTools();
const find = (name) => tools.find((listed) => listed.name === name);
const { contents: [view] } = await client.readResource({ uri: getToolUiResourceUri(find(tool)) });
window.result = await client.callTool({ name: tool, arguments: JSON.parse(args) });
window.calls = [];

const frame = document.querySelector("iframe");
const bridge = window.bridge = new AppBridge(null, info, { serverTools: {}, serverResources: {} }, { hostContext: { theme } });
bridge.oncalltool = (params) => {
  if (!find(params.name) || isToolVisibilityModelOnly(find(params.name))) throw new Error(`a view may not call ${params.name}`);
  window.calls.push(`${params.name} ${JSON.stringify(params.arguments)}`);
  return client.callTool(params);
};
bridge.onreadresource = (params) => client.readResource(params);
bridge.onsizechange = ({ height }) => frame.style.height = `${height}px`;
bridge.oninitialized = async () => {
  await bridge.sendToolInput({ arguments: JSON.parse(args) });
  await bridge.sendToolResult(window.result);
};
await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
frame.csp = POLICY;
frame.srcdoc = view.text;
