// An official client of one era knows only the URL of examples/login. It signs in,
// calls, refreshes, steps up and is revoked.
// Usage: node signin.js URL REVISION REDIRECT
import assert from "node:assert/strict";
import { newPerson } from "./person.js";

const [url, revision, redirectUrl] = process.argv.slice(2);
const modern = revision === "2026-07-28";
const older = ["index", "streamableHttp", "auth"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`);
const modules = await Promise.all((modern ? ["@modelcontextprotocol/client"] : older).map((name) => import(name)));
const { Client, StreamableHTTPClientTransport, UnauthorizedError } = Object.assign({}, ...modules);

const saved = {};
const keep = (name) => (value) => void (saved[name] = value);
const name = `<b>${"Wide".repeat(12)}</b>`;
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: name, redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"] },
  clientInformation: () => saved.client,
  saveClientInformation: keep("client"),
  tokens: () => saved.tokens,
  saveTokens: keep("tokens"),
  invalidateCredentials: (what) => delete saved[what],
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: keep("verifier"),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: keep("discovery"),
  redirectToAuthorization: keep("visit"),
};
const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const newClient = () => new Client({ name: "interop", version: "1.0.0" }, modern ? { versionNegotiation: { mode: { pin: revision } } } : {});

const person = await newPerson();
try {
  let transport = newTransport();
  async function signIn(...words) {
    const { searchParams } = await person.signIn(saved.visit, name, ...words);
    delete saved.visit;
    await transport.finishAuth(modern ? searchParams : searchParams.get("code"));
  }
  await assert.rejects(newClient().connect(transport), UnauthorizedError);
  await signIn("Read your note");

  const client = newClient();
  transport = newTransport();
  await client.connect(transport);
  assert.equal(transport.protocolVersion, revision);
  const call = async (name, args = {}) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  assert.deepEqual(await call("whoami"), { user: "alice" });

  const first = saved.tokens;
  saved.tokens = { ...first, access_token: "expired" };
  assert.deepEqual(await call("whoami"), { user: "alice" });
  assert.notEqual(saved.tokens.refresh_token, first.refresh_token);
  assert.equal(saved.visit, undefined);

  const write = () => call("setNote", { body: { text: revision } });
  await assert.rejects(write(), UnauthorizedError);
  await signIn("Read your note", "Replace your note");
  await write();
  assert.deepEqual(await call("getNote"), { text: revision });

  await person.revokeAll(url);
  await assert.rejects(call("whoami"), UnauthorizedError);
  assert.ok(saved.visit, "the client starts to sign in again");
  await client.close();
} finally {
  await person.leave();
}
