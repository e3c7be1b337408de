"""Thunderbird without a screen, driven from inside through its Marionette port."""

import asyncio
import base64
import json
import ssl
from contextlib import asynccontextmanager, suppress

from tests.imap.apps import started
from tests.support.servers import PATIENCE, eventually, free_port

# What every script may use. Each action is the call that Thunderbird's own menus make.
PRELUDE = """
const { MailServices } = ChromeUtils.importESModule("resource:///modules/MailServices.sys.mjs");
const account = MailServices.accounts.getAccount("account1");
const root = account.incomingServer.rootFolder;
const main = Services.wm.getMostRecentWindow("mail:3pane");
const all = () => root.descendants;
const folder = (name) => all().find((each) => each.name.toLowerCase() == name.toLowerCase());
const header = (name, subject) =>
  [...folder(name).messages].find((each) => each.mime2DecodedSubject == subject);
const isKept = (message) => message?.flags & Ci.nsMsgMessageFlags.Offline;
const pause = (ms) => new Promise((resolve) => main.setTimeout(resolve, ms));
const until = async (look) => {
  for (;;) {
    const found = look();
    if (found) return found;
    await pause(50);
  }
};
const finished = (start) => new Promise((resolve, reject) => {
  const end = (status) => (status ? reject(new Error(`status ${status}`)) : resolve());
  start({
    QueryInterface: ChromeUtils.generateQI(["nsIUrlListener", "nsIMsgCopyServiceListener"]),
    OnStartRunningUrl() {}, OnStopRunningUrl: (url, status) => end(status),
    onStartCopy() {}, onProgress() {}, setMessageKey() {}, getMessageId() {}, onStopCopy: end,
  });
});
const update = async (name) => {
  const imap = folder(name).QueryInterface(Ci.nsIMsgImapMailFolder);
  const ask = () => finished((listener) => imap.updateFolderWithListener(null, listener));
  // While it updates a folder of its own accord, it drops the request without a word.
  while (await Promise.race([ask(), pause(2000).then(() => "dropped")]));
};
const composer = () => Services.wm.getMostRecentWindow("msgcompose");
const compose = async (type, message) => {
  const uri = message?.folder.getUriForMsg(message) ?? null;
  MailServices.compose.OpenComposeWindow(
    null, message, uri, Ci.nsIMsgCompType[type], Ci.nsIMsgCompFormat.Default,
    account.defaultIdentity, null, main.msgWindow);
  return until(() => composer()?.composeEditorReady && composer());
};
"""

SIGN_IN = """
Cc["@mozilla.org/security/x509certdb;1"].getService(Ci.nsIX509CertDB)
  .addCertFromBase64(authority, "C,,");
for (const origin of ["imap://localhost", "smtp://localhost"]) {
  const login = Cc["@mozilla.org/login-manager/loginInfo;1"].createInstance(Ci.nsILoginInfo);
  login.init(origin, null, origin, address, password, "", "");
  await Services.logins.addLoginAsync(login);
}
account.incomingServer.password = password;
account.incomingServer.performExpand(null);
await until(() => folder("Sent") && folder("Drafts") && folder("Trash"));
"""


class Thunderbird:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def do(self, script, **values):
        """Runs the body of an async function, in which `values` are constants."""
        named = f"const {{ {', '.join(values)} }} = {json.dumps(values)};"
        body = f"return (async () => {{ {PRELUDE} {named} {script} }})();"
        return (await self.command("WebDriver:ExecuteScript", script=body, args=[]))["value"]

    async def listed(self, name):
        """By subject, the marks and keywords of what it shows in that folder."""
        return await self.do(
            """
            await update(name);
            return Object.fromEntries([...folder(name).messages].map((each) => [
              each.mime2DecodedSubject,
              [each.isRead && "read", each.isFlagged && "starred",
               each.flags & Ci.nsMsgMessageFlags.Replied && "answered",
               ...each.getStringProperty("keywords").split(" ")].filter(Boolean),
            ]));
            """,
            name=name,
        )

    async def at_rest(self):
        """Waits for its downloads, during which it overlooks news of the inbox."""
        await self.do("""
            await until(() => [...folder("Inbox").messages].every(isKept));
            await update("Inbox");
        """)

    async def command(self, name, **parameters):
        packet = json.dumps([0, 1, name, parameters]).encode()
        self.writer.write(b"%d:%b" % (len(packet), packet))
        _, _, error, result = await self.packet()
        assert not error, error
        return result

    async def packet(self):
        async with asyncio.timeout(2 * PATIENCE):
            size = int((await self.reader.readuntil(b":"))[:-1])
            return json.loads(await self.reader.readexactly(size))


@asynccontextmanager
async def thunderbird_of(provider, person, password, home):
    port, address = free_port(), person.account.address
    preferences = _preferences(provider.ports, address) | {"marionette.port": port}
    (profile := home / "profile").mkdir()
    (profile / "user.js").write_text(
        "".join(f"user_pref({json.dumps(n)}, {json.dumps(v)});\n" for n, v in preferences.items())
    )

    async def connect():
        with suppress(ConnectionRefusedError):
            return await asyncio.open_connection("127.0.0.1", port)

    options = ["--headless", "--marionette", "--remote-allow-system-access", "--no-remote"]
    authority = base64.b64encode(ssl.PEM_cert_to_DER_cert(provider.authority.read_text())).decode()
    async with started(home, "thunderbird", *options, "--profile", profile, output=None):
        app = Thunderbird(*await eventually(connect))
        try:
            await app.packet()
            await app.command("WebDriver:NewSession", timeouts={"script": PATIENCE * 1000})
            await app.command("Marionette:SetContext", value="chrome")
            await app.do(SIGN_IN, authority=authority, address=address, password=password)
            yield app
        finally:
            app.writer.close()


def _preferences(ports, address):
    """The account as its set-up would leave it. Which folder is which, it must find out itself."""
    tls, normal_password = 3, 3
    return {
        "mail.accountmanager.accounts": "account1",
        "mail.accountmanager.defaultaccount": "account1",
        "mail.account.account1.server": "server1",
        "mail.account.account1.identities": "id1",
        "mail.server.server1.type": "imap",
        "mail.server.server1.hostname": "localhost",
        "mail.server.server1.port": ports["imaps"],
        "mail.server.server1.userName": address,
        "mail.server.server1.socketType": tls,
        "mail.server.server1.authMethod": normal_password,
        "mail.server.server1.login_at_startup": False,
        "mail.identity.id1.useremail": address,
        "mail.identity.id1.smtpServer": "smtp1",
        "mail.identity.id1.valid": True,
        "mail.smtpservers": "smtp1",
        "mail.smtpserver.smtp1.type": "smtp",
        "mail.smtpserver.smtp1.hostname": "localhost",
        "mail.smtpserver.smtp1.port": ports["submissions"],
        "mail.smtpserver.smtp1.username": address,
        "mail.smtpserver.smtp1.try_ssl": tls,
        "mail.smtpserver.smtp1.authMethod": normal_password,
        "mail.biff.show_alert": False,
        "mail.shell.checkDefaultClient": False,
        "mailnews.confirm.moveFoldersToTrash": False,
        "mailnews.start_page.enabled": False,
        "network.manage-offline-status": False,
        "offline.autoDetect": False,
    }
