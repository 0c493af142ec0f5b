// The authorization code flow with PKCE. It runs in a second window, so that this
// one keeps its forms. That window comes back to the page's URL, and hands over its query.

const RETURN_ADDRESS = location.origin + location.pathname;
const SIGN_IN_CHANNEL = "mcpmount-sign-in";

const base64URL = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/=+$/, "").replaceAll("+", "-").replaceAll("/", "_");
const randomText = () => base64URL(crypto.getRandomValues(new Uint8Array(32)));

// handOverAnswer reports whether this window is the second one, and has done its job.
function handOverAnswer() {
  const query = new URLSearchParams(location.search);
  if (!query.has("state") || !(query.has("code") || query.has("error"))) return false;
  new BroadcastChannel(SIGN_IN_CHANNEL).postMessage(Object.fromEntries(query));
  history.replaceState(null, "", RETURN_ADDRESS);
  close();
  return true;
}

function answerFor(state) {
  const channel = new BroadcastChannel(SIGN_IN_CHANNEL);
  return new Promise((resolve) => {
    channel.onmessage = ({ data }) => {
      if (data.state !== state) return;
      channel.close();
      resolve(data);
    };
  });
}

async function fetchJSON(address, init) {
  const response = await fetch(address, { credentials: "omit", ...init })
    .catch(() => { throw new Failure(`${address} is down, or takes no requests from this page.`); });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Failure(body.error_description ?? body.error ?? `${address} answered ${response.status}.`);
  return body;
}

// findServer tries the places that RFC 8414 and OpenID Connect give for an issuer's metadata.
async function findServer(issuer) {
  const { origin, pathname } = new URL(issuer), path = pathname.replace(/\/$/, "");
  const places = [`/.well-known/oauth-authorization-server${path}`, `/.well-known/openid-configuration${path}`, `${path}/.well-known/openid-configuration`];
  for (const place of new Set(places)) {
    const server = await fetchJSON(origin + place).catch(() => undefined);
    if (server?.issuer === issuer && /^https?:\/\//.test(server.authorization_endpoint)) return server;
  }
  throw new Failure(`The metadata of ${issuer} cannot be read from this page.`);
}

class NeedsClientID extends Failure {}

// A Grant is a sign-in. Its tokens are in memory only.
class Grant {
  token = "";
  clientID = "";
  #server;
  #resource;
  #scopes = [];
  #refreshToken;
  #renewal;

  // signIn runs the flow in popup, for what a refusal asks and what has been granted before.
  async signIn(refusal, popup) {
    if (!crypto.subtle) throw new Failure("Signing in needs HTTPS, or localhost.");
    const protectedResource = await fetchJSON(challengeParameter(refusal, "resource_metadata"));
    this.#resource = protectedResource.resource;
    if (new URL(this.#resource).origin !== location.origin) throw new Failure(`The endpoint calls itself ${this.#resource}. Open the page there to sign in.`);
    this.#server = await findServer(protectedResource.authorization_servers?.[0]);
    this.clientID ||= await this.#register();

    const asked = challengeParameter(refusal, "scope")?.split(" ") ?? protectedResource.scopes_supported ?? [];
    const scopes = [...new Set([...this.#scopes, ...asked])].filter(Boolean);
    const state = randomText(), verifier = randomText();
    const address = new URL(this.#server.authorization_endpoint);
    const query = {
      response_type: "code", client_id: this.clientID, redirect_uri: RETURN_ADDRESS, resource: this.#resource, scope: scopes.join(" "), state,
      code_challenge: base64URL(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier))), code_challenge_method: "S256",
    };
    for (const [name, value] of Object.entries(query)) if (value) address.searchParams.set(name, value);
    const answered = answerFor(state);
    popup.location = address;

    const answer = await answered;
    const namesIssuer = answer.iss !== undefined || this.#server.authorization_response_iss_parameter_supported;
    if (namesIssuer && answer.iss !== this.#server.issuer) throw new Failure("The answer came from another issuer than was asked.");
    if (answer.error) throw new Failure(`No access was given: ${answer.error_description ?? answer.error}`);
    await this.#getTokens({ grant_type: "authorization_code", code: answer.code, redirect_uri: RETURN_ADDRESS, code_verifier: verifier });
    this.#scopes = scopes;
  }

  async #register() {
    const needsID = (reason) => new NeedsClientID(`${reason}\nRegister a public client there with the redirect URI ${RETURN_ADDRESS}, and give its ID.`);
    if (!this.#server.registration_endpoint) throw needsID(`${this.#server.issuer} registers no clients by itself.`);
    const client = {
      client_name: `The page at ${location.host}`, redirect_uris: [RETURN_ADDRESS], token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token"], response_types: ["code"], application_type: location.protocol === "https:" ? "web" : "native",
    };
    const init = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(client) };
    const registered = await fetchJSON(this.#server.registration_endpoint, init).catch((failure) => {
      throw needsID(`The page could not register at ${this.#server.issuer}: ${failure.message}`);
    });
    return registered.client_id;
  }

  async #getTokens(form) {
    const body = new URLSearchParams({ ...form, client_id: this.clientID, resource: this.#resource });
    const tokens = await fetchJSON(this.#server.token_endpoint, { method: "POST", body });
    this.token = tokens.access_token;
    this.#refreshToken = tokens.refresh_token ?? form.refresh_token;
  }

  // renew reports whether it got a new token. Requests that are refused together share one attempt.
  async renew() {
    if (!this.#refreshToken) return false;
    this.#renewal ??= this.#getTokens({ grant_type: "refresh_token", refresh_token: this.#refreshToken })
      .then(() => true, () => false)
      .finally(() => { this.#renewal = undefined; });
    return this.#renewal;
  }

  async signOut() {
    const token = this.#refreshToken ?? this.token;
    this.token = "";
    this.#refreshToken = undefined;
    this.#scopes = [];
    if (!token || !this.#server.revocation_endpoint) return;
    await fetchJSON(this.#server.revocation_endpoint, { method: "POST", body: new URLSearchParams({ token, client_id: this.clientID }) });
  }
}
