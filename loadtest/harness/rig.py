"""What a benchmark stands on: a store, servers on it, and mailboxes that are kept between runs."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated

import typer

from loadtest.harness.timing import Client
from mailstore.demo.generator import Generated, generate
from mailstore.engines.cassandra.session import connect
from mailstore.engines.sqlite.database import holds_store
from mailstore.engines.url import is_url

HOME = Path(".cache/loadtest")
CLUSTER = HOME / "cassandra"
COMMAND = (sys.executable, "-m", "mailstore")
DOMAIN = "loadtest.invalid"  # every account that a benchmark writes to is in this domain
FIVE_KB = 3600  # bytes of text that make a raw message of a little over 5 kB
UNCACHED = ("--cache-size", "0")  # for `serve`, which then keeps only rulers and tokens

_DROP_SECONDS = 120

StoreOption = Annotated[
    str | None,
    typer.Option(
        envvar="LOADTEST_STORE", help="A migrated store. By default a Cassandra node is started."
    ),
]


def environment(store: str) -> dict[str, str]:
    """For a process that works on `store`, whose password other users could read in an argument."""
    return {**os.environ, "MAILSTORE_STORE": store}


def mailstore(*args: str | Path, store: str = "", program: Sequence[str] = COMMAND) -> str:
    done = subprocess.run(
        [*program, *map(str, args)],
        env=environment(store),
        check=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )
    return done.stdout.strip()


@contextmanager
def opened(store: str | None) -> Iterator[str]:
    if store:
        yield store
        return
    try:
        url = start_node()
        mailstore("migrate", store=url)
        yield url
    finally:
        stop_node()


def start_node() -> str:
    return mailstore("cluster", "start", "--dir", CLUSTER, "--heap", "4G").splitlines()[-1]


def stop_node() -> None:
    mailstore("cluster", "stop", "--dir", CLUSTER)


def in_keyspace(store: str, name: str) -> str:
    place, mark, query = store.partition("?")
    return f"{place.rstrip('/').rpartition('/')[0]}/{name}{mark}{query}"


@contextmanager
def scratch_store(beside: str, program: Sequence[str] = COMMAND) -> Iterator[str]:
    """A new store on the cluster or the disk of `beside`, which is deleted when the block ends."""
    name = f"loadtest_{secrets.token_hex(6)}"
    if not is_url(beside):
        with tempfile.TemporaryDirectory(prefix=name, dir=Path(beside).parent) as directory:
            yield directory
        return
    url = in_keyspace(beside, name)
    try:
        mailstore("migrate", store=url, program=program)
        yield url
    finally:
        session = connect(url, follow_schema=False)
        with session.cluster:
            session.execute(f"DROP KEYSPACE IF EXISTS {name}", timeout=_DROP_SECONDS)


@contextmanager
def three_nodes(*flags: str) -> Iterator[tuple[Callable[..., str], str]]:
    """A cluster that ends with the block: what runs `mailstore cluster` on it, and its store."""
    with tempfile.TemporaryDirectory() as directory:

        def cluster(command: str, *arguments: str) -> str:
            return mailstore("cluster", command, "--dir", directory, *arguments)

        try:
            store = cluster("start", "--nodes", "3", *flags).splitlines()[-1]
            mailstore("migrate", store=store)
            yield cluster, store
        finally:
            cluster("stop")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def client(self, token: str = "") -> Client:
        return Client(self.port, token)


@contextmanager
def serving(
    store: str,
    *flags: str,
    program: Sequence[str] = COMMAND,
    admin_token: str = "",
    log: IO[bytes] | None = None,
) -> Iterator[Server]:
    """Runs a server until the block ends. It is ready when it answers /readyz."""
    port = free_port()
    command = [*program, "serve", "--port", str(port), *flags]
    env = environment(store) | ({"MAILSTORE_ADMIN_TOKEN": admin_token} if admin_token else {})
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=log) as process:
        server = Server(port, process)
        try:
            while not _is_ready(server):
                if process.poll() is not None:
                    raise RuntimeError("The server ended before it was ready.")
                time.sleep(0.1)
            yield server
        finally:
            process.terminate()


def _is_ready(server: Server) -> bool:
    with suppress(OSError), server.client() as client:
        return bool(client.get("/readyz"))
    return False


@dataclass(frozen=True)
class Account:
    id: str
    address: str
    token: str


def account(store: str, name: str, program: Sequence[str] = COMMAND) -> Account:
    """Made if it is missing."""
    address = f"{name}@{DOMAIN}"
    if address not in (ids := _account_ids(store, program)):
        mailstore("account", "add", address, store=store, program=program)
        ids = _account_ids(store, program)
    token = mailstore("account", "token", address, store=store, program=program)
    return Account(ids[address], address, token)


def fresh_account(store: str, name: str) -> Account:
    return account(store, f"{name}-{time.time_ns():x}")


def _account_ids(store: str, program: Sequence[str]) -> dict[str, str]:
    if not is_url(store) and not holds_store(Path(store)):
        return {}
    listed = json.loads(mailstore("account", "list", "--json", store=store, program=program))
    return {entry["address"]: entry["id"] for entry in listed["accounts"]}


def write_mbox(path: Path, mail: Iterable[Generated]) -> None:
    with path.open("wb") as file:
        for each in mail:
            file.write(b"From - %b\n" % time.asctime(time.gmtime(each.received_at)).encode())
            file.write(b"Status: RO\r\n" if each.seen else b"")
            file.write(each.raw.replace(b"\nFrom ", b"\n>From ") + b"\n")


def mbox(messages: int, text_bytes: int = FIVE_KB) -> Path:
    """Generated mail as a plain mbox, which all goes to the inbox."""
    path = HOME / f"{messages}x{text_bytes}.mbox"
    if not path.exists():
        HOME.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        write_mbox(unfinished, generate(messages, text_bytes=text_bytes))
        unfinished.rename(path)
    return path


def mailbox(
    store: str,
    messages: int,
    text_bytes: int = FIVE_KB,
    name: str = "inbox",
    program: Sequence[str] = COMMAND,
) -> Account:
    """An account whose inbox has at least this much generated mail."""
    found = account(store, f"{name}-{messages}x{text_bytes}", program)
    done = HOME / f"{found.id}.imported"
    if not done.exists():
        mailstore("import", found.address, mbox(messages, text_bytes), store=store, program=program)
        done.touch()
    return found
