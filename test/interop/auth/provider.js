// Runs oidc-provider on loopback, prints its URL, and exits when its input ends.
// Tokens for a resource under /opaque are opaque; the others are JWTs. With
// LOGIN_REDIRECT it has the client "login", and POST /disable/NAME ends an account.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const secret = process.env.SECRET;
const clients = [{ client_id: "api", client_secret: secret, grant_types: [], response_types: [], redirect_uris: [] }];
if (process.env.LOGIN_REDIRECT) {
  clients.push({ client_id: "login", client_secret: secret, grant_types: ["authorization_code", "refresh_token"], redirect_uris: [process.env.LOGIN_REDIRECT] });
}
const disabled = new Set();

const provider = new Provider(issuer, {
  jwks: { keys: [key] },
  cookies: { keys: ["only for this test"] },
  scopes: ["openid", "offline_access", "pets:read", "pets:write"],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  findAccount: (_ctx, sub) => (disabled.has(sub) ? undefined : { accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true }) }),
  clients,
  // The client registers with its first scopes, and could then never ask for more.
  extraClientMetadata: { properties: ["scope"], validator: (_ctx, _key, _value, metadata) => void delete metadata.scope },
  pkce: { required: () => true },
  features: {
    registration: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_ctx, client) => client.clientId === "api" },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_ctx, resource) => ({
        scope: "pets:read pets:write",
        audience: resource,
        accessTokenFormat: resource.includes("/opaque/") ? "opaque" : "jwt",
      }),
    },
  },
});
const serveProvider = provider.callback();
server.on("request", (request, response) => {
  if (!request.url.startsWith("/disable/")) return serveProvider(request, response);
  disabled.add(request.url.slice("/disable/".length));
  response.end();
});
console.log(`issuer ${issuer}`);
process.stdin.on("end", () => process.exit()).resume();
