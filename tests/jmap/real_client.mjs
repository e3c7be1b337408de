// With jmap-jam, one person reads their inbox and sends a file, and another receives it.
// Its arguments are the session's URL and their two tokens. It prints what they saw, as JSON.

import { setTimeout as pause } from "node:timers/promises";
import { JamClient } from "jmap-jam";

const [sessionUrl, ...tokens] = process.argv.slice(2);
const [sender, recipient] = await Promise.all(tokens.map(signIn));

async function signIn(bearerToken) {
  const jam = new JamClient({ sessionUrl, bearerToken });
  const accountId = await jam.getPrimaryAccount();
  const [{ list }] = await jam.api.Mailbox.get({ accountId });
  const [{ state }] = await jam.api.Email.get({ accountId, ids: [] });
  const roles = Object.fromEntries(list.map(({ role, id }) => [role, id]));
  return { jam, accountId, roles, state, address: (await jam.session).username };
}

async function read({ jam, accountId, roles }, role) {
  const [{ emails }] = await jam.requestMany((call) => {
    const query = call.Email.query({
      accountId,
      filter: { inMailbox: roles[role] },
      sort: [{ property: "receivedAt", isAscending: false }],
    });
    const emails = call.Email.get({
      accountId,
      ids: query.$ref("/ids"),
      properties: ["subject", "from", "keywords", "bodyValues", "attachments"],
      fetchTextBodyValues: true,
    });
    return { query, emails };
  });
  return emails.list;
}

async function saveDraft({ jam, accountId, roles, address }, to) {
  const bytes = Uint8Array.from({ length: 256 }, (_, n) => n);
  const { blobId, type } = await jam.uploadBlob(accountId, new Blob([bytes], { type: "image/png" }));
  const draft = {
    mailboxIds: { [roles.drafts]: true },
    keywords: { $draft: true, $seen: true },
    from: [{ name: "Zoë", email: address }],
    to: [{ email: to }],
    subject: "Grüße",
    textBody: [{ partId: "text", type: "text/plain" }],
    bodyValues: { text: { value: "Here is the café.\n" } },
    attachments: [{ blobId, type, name: "café.png" }],
  };
  const [{ created, notCreated }] = await jam.api.Email.set({ accountId, create: { draft } });
  if (notCreated) throw new Error(JSON.stringify(notCreated));
  return created.draft.id;
}

async function submit({ jam, accountId, roles }, emailId) {
  const [{ list }] = await jam.api.Identity.get({ accountId });
  const [{ notCreated }] = await jam.api.EmailSubmission.set({
    accountId,
    create: { sending: { emailId, identityId: list[0].id } },
    onSuccessUpdateEmail: {
      "#sending": { mailboxIds: { [roles.sent]: true }, "keywords/$draft": null },
    },
  });
  if (notCreated) throw new Error(JSON.stringify(notCreated));
}

/** Waits until some mail has been added since signing in, and gives its ids. */
async function added({ jam, accountId, state }) {
  for (;;) {
    const [{ created }] = await jam.api.Email.changes({ accountId, sinceState: state });
    if (created.length) return created;
    await pause(50);
  }
}

async function download({ jam, accountId }, { blobId, type, name }) {
  const response = await jam.downloadBlob({ accountId, blobId, mimeType: type, fileName: name });
  return [...new Uint8Array(await response.arrayBuffer())];
}

const inbox = await read(sender, "inbox");
const draftId = await saveDraft(sender, recipient.address);
await submit(sender, draftId);
const arrivals = await added(recipient);
const received = await read(recipient, "inbox");

console.log(
  JSON.stringify({
    roles: Object.keys(sender.roles),
    inbox,
    draftId,
    written: await added(sender),
    drafts: await read(sender, "drafts"),
    sent: await read(sender, "sent"),
    arrivals,
    received,
    file: await download(recipient, received[0].attachments[0]),
  }),
);
