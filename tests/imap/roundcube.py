"""Setting up Debian's Roundcube, and making the requests that its pages make."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

PAGES = Path("/var/lib/roundcube")
SCHEMA = Path("/usr/share/dbconfig-common/data/roundcube/install/sqlite3")


class Roundcube:
    def __init__(self, http):
        self.http, self.env = http, {}

    async def page(self, form=None, **query):
        """Its text. What it gives its scripts is left in `env`."""
        response = await self._request(form, query)
        self.env = json.loads(re.search(r"rcmail\.set_env\((\{.*\})\);", response.text)[1])
        assert not re.search(r'display_message\(.*"error"', response.text), response.text
        return response.text

    async def call(self, action, form=None, **query):
        """The script with which it answers a click."""
        script = (await self._request(form, {"action": action, "remote": 1, **query})).json()[
            "exec"
        ]
        assert not re.search(r'display_message\(.*"error"', script), script
        return script

    async def listed(self, folder="INBOX", action="list", **query):
        """In its order, by subject: the UID and the marks."""
        rows = re.findall(
            r"add_message_row\((\d+),(\{.*\}),(\{.*\}),\w+\);",
            await self.call(action, mbox=folder, **query),
        )
        return {
            json.loads(columns)["subject"]: (int(uid), json.loads(marks))
            for uid, columns, marks in rows
        }

    async def write(self, **fields):
        """Sends or saves what the open composer holds."""
        form = {"id": self.env["compose_id"], "from": next(iter(self.env["identities"])), **fields}
        text = (await self._request(form, {"action": "send", "framed": 1})).text
        assert '"error"' not in text, text
        return text

    async def save_filter(self, name, tests, actions, number=""):
        """Each test and action has the fields of its row in the form, without their prefix."""
        form = {"name": name, "fid": number, "enabled": 1, "join": "anyof"}
        for row, test in enumerate(tests):
            for field, value in ({"op": "contains"} | test).items():
                field = field if field.startswith(("header", "custom")) else f"rule_{field}"
                is_list = field == "rule_target" or isinstance(value, list)
                form[f"{field}[{row}]{'[]' * is_list}"] = value
        for row, action in enumerate(actions):
            for field, value in action.items():
                form[f"action_{field}[{row}]{'[]' * isinstance(value, list)}"] = value
        query = {"task": "settings", "action": "plugin.managesieve-save", "framed": 1}
        _is_confirmed((await self._request(form, query)).text)

    async def save_vacation(self, fields):
        form = {f"vacation_{name}": value for name, value in fields.items()}
        form["_token"] = self.env["request_token"]
        query = _named({"task": "settings", "action": "plugin.managesieve-vacation", "remote": 1})
        _is_confirmed((await self.http.post("/", params=query, data=form)).json()["exec"])

    async def click(self, act, **form):
        """In the list of filters."""
        form["act"] = act
        _is_confirmed(await self.call("plugin.managesieve-action", form, task="settings"))

    async def download(self, **query):
        return (await self._request(None, {"action": "get", "download": 1, **query})).content

    async def _request(self, form, query):
        token = {"token": self.env.get("request_token", "")}
        response = await self.http.request(
            "GET" if form is None else "POST",
            "/",
            params=_named({"task": "mail", **token, **query}),
            data=form and _named(form | token),
            headers={"X-Roundcube-Request": token["token"]},
        )
        return response.raise_for_status()


def _is_confirmed(page):
    assert re.search(r'display_message\(.*"confirmation"', page), re.findall("display_mess.*", page)


def _named(fields):
    return {f"_{name.rstrip('_')}": value for name, value in fields.items()}


def configure(home, provider):
    trust = {"ssl": {"cafile": str(provider.authority)}}
    settings = {
        "db_dsnw": f"sqlite:///{home}/roundcube.db",
        "imap_host": f"ssl://localhost:{provider.ports['imaps']}",
        "smtp_host": f"tls://localhost:{provider.ports['submission']}",
        "imap_conn_options": trust,
        "smtp_conn_options": trust,
        "plugins": ["managesieve"],
        "managesieve_host": f"tls://localhost:{provider.ports['managesieve']}",
        "managesieve_conn_options": trust,
        "managesieve_vacation": 1,
        "log_dir": str(home),
        "temp_dir": str(home),
    }
    (home / "settings.json").write_text(json.dumps(settings))
    (home / "config.inc.php").write_text(
        "<?php $config = json_decode(file_get_contents(__DIR__ . '/settings.json'), true);"
    )
    for name in ("defaults.inc.php", "mimetypes.php"):
        (home / name).symlink_to(PAGES / "config" / name)
    with closing(sqlite3.connect(home / "roundcube.db")) as database:
        database.executescript(SCHEMA.read_text())
