// Whose requests the page makes: a sign-in's, a pasted token's, or nobody's.

const CLIENT_ID_KEY = `mcpmount-client-id ${RETURN_ADDRESS}`; // in localStorage, for an ID that a person gave

const grant = new Grant();
const pasted = (token) => ({ token, renew: () => false });

let credentials = pasted("");
let wantsToken = false; // the endpoint has asked for one
let signInRefusal; // the last refusal that named an authorization server

function setState(text, tone) {
  $("state").textContent = text;
  $("state").className = tone;
}

const asksForAccess = (failure) => failure?.status === 401 || !!failure?.challenge;

// noteRefusal shows in the header what a request that wants other credentials says of these.
function noteRefusal(failure) {
  wantsToken = true;
  if (challengeParameter(failure, "resource_metadata")) signInRefusal = failure;
  if (failure.status !== 401) setState("Needs more access", "warn");
  else if (credentials === grant) setState("Sign-in ended", "bad");
  else if (credentials.token) setState("Token refused", "bad");
  else setState(signInRefusal ? "Not signed in" : "Needs a token", "warn");
}

// remedies returns the buttons that go beside a failure, if other credentials may cure it.
function remedies(failure) {
  if (!asksForAccess(failure)) return undefined;
  noteRefusal(failure);
  const useToken = button("Use a token", () => openTokenForm(true));
  return el("div.stack", null, challengeParameter(failure, "resource_metadata") ? signInForm(failure, useToken) : el("div.row", null, useToken));
}

function signInForm(failure, ...otherButtons) {
  const note = el("p.prose", { role: "alert", hidden: "" });
  const clientID = el("input", { "aria-label": "Client ID", placeholder: "Client ID", spellcheck: "false", hidden: "" });
  const askForID = () => {
    clientID.hidden = false;
    clientID.value = localStorage.getItem(CLIENT_ID_KEY) ?? "";
    clientID.focus();
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const popup = open("", "_blank", "popup,width=520,height=720"); // now, while the click still allows it
    if (!popup) return say(note, "Allow this page to open a window, and try again.");
    say(note, "Go on in the window that has opened.");
    if (!clientID.hidden) grant.clientID = clientID.value.trim();
    try {
      await grant.signIn(failure, popup);
      useCredentials(grant);
      if (!clientID.hidden) localStorage.setItem(CLIENT_ID_KEY, grant.clientID);
    } catch (error) {
      popup.close();
      say(note, error.message);
      if (error instanceof NeedsClientID) askForID();
    }
  };
  const label = failure.status === 401 ? "Sign in" : "Sign in for more access";
  return el("form.stack", { ...AS_TYPED, onsubmit }, clientID, el("div.row", null, el("button.primary", null, label), otherButtons), note);
}

function openTokenForm(open) {
  $("token-form").hidden = !open;
  $("token-toggle").setAttribute("aria-expanded", open);
  if (open) $("token").focus();
}

function useCredentials(chosen) {
  credentials = chosen;
  const hasPasted = chosen !== grant && chosen.token !== "";
  $("sign-out").hidden = chosen !== grant;
  $("token-forget").hidden = !hasPasted;
  $("token-toggle").textContent = hasPasted ? "Token set" : "Token";
  openTokenForm(false);
  forgetResults(); // they may be another caller's
  connect();
}

function useToken(text) {
  text = text.trim().replace(/^bearer\s+/i, "");
  if (!/^[ -~]*$/.test(text)) return say($("problem"), "The token has characters that no token has. Copy it again.");
  $("token").value = "";
  useCredentials(pasted(text));
  $("token-toggle").focus();
}

$("token-toggle").onclick = () => openTokenForm($("token-form").hidden);
$("token-forget").onclick = () => useToken("");
$("token-form").onsubmit = (event) => { event.preventDefault(); useToken($("token").value); };
$("sign-out").onclick = async () => {
  await grant.signOut().catch(() => {}); // the tokens are forgotten either way
  useToken("");
};
