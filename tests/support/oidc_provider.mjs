// oidc-provider on loopback. It signs in whatever address is typed, with any password.
// Its arguments are the client's id, secret and redirect URI, and it prints its issuer.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const FORM = `<!doctype html><html lang="en"><title>Provider</title><form method="post">
<input name="login"><input name="password" type="password"><button type="submit">Go on</button>`;

const [client_id, client_secret, redirect_uri] = process.argv.slice(2);
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [{ client_id, client_secret, redirect_uris: [redirect_uri] }],
  claims: { email: ["email", "email_verified"] },
  pkce: { required: () => true },
  // The stock pages would load a font from another host.
  features: { devInteractions: { enabled: false }, introspection: { enabled: true } },
  renderError: (context, error) => {
    context.body = error;
  },
  findAccount: (_, email) => ({
    accountId: email,
    claims: () => ({ sub: email, email, email_verified: true }),
  }),
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: client_id, accountId: oidc.session.accountId });
    grant.addOIDCScope("openid email");
    await grant.save();
    return grant;
  },
});
const serve = provider.callback();

server.on("request", async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return serve(request, response);
  if (request.method === "GET") return response.setHeader("content-type", "text/html").end(FORM);
  const accountId = new URLSearchParams(await text(request)).get("login");
  await provider.interactionFinished(request, response, { login: { accountId } });
});
process.stdin.on("end", () => process.exit()).resume(); // so it cannot outlive the tests
console.error = console.warn = console.info = () => {};
console.log(issuer);
