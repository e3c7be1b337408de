// How a domain's people sign in: whether they need a second factor, and through which provider.

/** @import { Domain, Provider } from "../types.js" */

import { h } from "../../ui/dom.js";
import { addressesInput, addressInput, hinted } from "../inputs.js";
import { action, change, chip, copy, fact, facts, faint, section, text } from "../parts.js";
import { call, me, path } from "../session.js";

/** @param {Domain} domain */
export async function signingInSection(domain) {
  const { name, requires_second_factor: isRequired } = domain;
  /** @type {{redirect_uri: string, provider: Provider | null}} */
  const { redirect_uri, provider } = await call("GET", path`/domains/${name}/sso`);
  const toggle = () => (isRequired ? stopRequiring : requireFactor)(name);
  const edit = () => setProvider(name, redirect_uri, provider);
  return section(
    "Signing in",
    null,
    facts(
      fact(
        "Second factor",
        isRequired ? "Required" : faint("Optional"),
        action(isRequired ? "Stop requiring" : "Require", "a second factor", toggle),
      ),
      provider
        ? fact("Single sign-on", described(provider), [
            action("Turn off", "single sign-on", () => removeProvider(name)),
            action("Change", "single sign-on", edit),
          ])
        : fact("Single sign-on", faint("Off"), action("Set up", "single sign-on", edit)),
      provider &&
        fact(
          "Redirect URI",
          text(redirect_uri),
          isSecureContext && action("Copy", "the redirect URI", () => copy(redirect_uri)),
        ),
    ),
  );
}

/** @param {Provider} provider */
function described({ issuer, client_id, problem }) {
  return [
    h("div", {}, text(issuer)),
    h("div", { class: "faint" }, "Client ", text(client_id)),
    problem && h("div", {}, chip("Not working", true), " ", text(problem)),
  ];
}

/** @param {string} name @param {boolean} requires_second_factor */
const patch = (name, requires_second_factor) =>
  call("PATCH", path`/domains/${name}`, { body: { requires_second_factor } });

/** @param {string} name */
function requireFactor(name) {
  const submit = () => patch(name, true);
  const title = "Require a second factor?";
  return change(
    { title, action: "Require", danger: true, done: "A second factor is required", submit },
    h("p", {}, `Whoever at ${name} has none must set one up before they can read their mail.`),
    me.address.endsWith(`@${name}`) && h("p", {}, "That holds for you too, and for this page."),
    h(
      "p",
      {},
      "Mail apps that use the account’s own password stop working, and need an app password.",
    ),
  );
}

/** @param {string} name */
function stopRequiring(name) {
  const submit = () => patch(name, false);
  const title = "Stop requiring a second factor?";
  return change(
    { title, action: "Stop requiring", done: "A second factor is optional", submit },
    h("p", {}, "Accounts that have one keep it. For the others, the password is enough again."),
  );
}

/** @param {string} name @param {string} redirectUri @param {Provider | null} provider */
function setProvider(name, redirectUri, provider) {
  const issuer = addressInput({ value: provider?.issuer, inputmode: "url" });
  const client = addressInput({ value: provider?.client_id, inputmode: "text" });
  const secret = h("input", { type: "password", autocomplete: "new-password" });
  const audiences = addressesInput(provider?.audiences ?? [], { rows: 2 });
  const submit = () => {
    const body = {
      issuer: issuer.value.trim(),
      client_id: client.value.trim(),
      client_secret: secret.value.trim() || undefined,
      audiences: audiences.values(),
    };
    return call("PUT", path`/domains/${name}/sso`, { body });
  };
  const ifEmpty = provider?.has_secret
    ? "Leave it empty to keep it. Another issuer or client needs it typed again."
    : "Leave it empty if the client has none.";
  return change(
    { title: "Single sign-on", action: "Save", done: "Single sign-on was saved", submit },
    hinted("Issuer", issuer, `This OpenID Connect provider can then sign in anyone at ${name}.`),
    hinted("Client ID", client, `Register the client with the redirect URI ${redirectUri}`),
    hinted("Client secret", secret, ifEmpty),
    hinted("Audiences", audiences.input, "Optional. Those of mail apps’ tokens, one to a line."),
  );
}

/** @param {string} name */
function removeProvider(name) {
  const submit = () => call("DELETE", path`/domains/${name}/sso`);
  const title = "Turn off single sign-on?";
  return change(
    { title, action: "Turn off", danger: true, done: "Single sign-on is off", submit },
    h("p", {}, "People who have no password or passkey then need an invitation link to sign in."),
  );
}
