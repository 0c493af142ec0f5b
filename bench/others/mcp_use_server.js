// Serves the API at the given URL with mcp-use, for bench -others.
import { createInterface } from "node:readline";
import { MCPServer } from "mcp-use";

const print = (line) => process.stdout.write(line + "\n");
console.log = console.info = () => {}; // mcp-use logs each request

const baseUrl = process.argv[2];
const spec = await (await fetch(baseUrl + "/openapi.json")).json();
const { port } = await MCPServer.fromOpenAPI({ spec, baseUrl }).listen(0, { host: "127.0.0.1" });
print(`127.0.0.1:${port}`);
for await (const _ of createInterface({ input: process.stdin })) {
  const { user, system } = process.cpuUsage();
  print(`${(user + system) * 1000} 0 0`);
}
process.exit();
