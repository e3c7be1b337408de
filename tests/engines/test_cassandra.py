"""What only the Cassandra engine meets: a network, and a keyspace that may not be ready."""

import asyncio
import socket
import ssl
import time
import uuid

import psutil
import pytest
import trustme
from cassandra import ConsistencyLevel, ReadTimeout, WriteTimeout, WriteType
from cassandra import Unavailable as TooFewReplicas

from mailstore.engines.cassandra import client as cassandra_client
from mailstore.engines.cassandra.failures import took_no_effect
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.engines.url import parse_url
from mailstore.errors import InvalidRequest, MailstoreError, OutcomeUnknown, Unavailable
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import Kind
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes.collections import create
from mailstore.schema.tables.mail import HEADS, MESSAGES, THREAD_LINKS
from tests.support.proxy import Proxy
from tests.support.stores import at_port

Q = Level.QUORUM
needs_node = pytest.mark.cassandra


@pytest.fixture
def account():
    return uuid.uuid4().hex


@pytest.fixture
async def proxied(cassandra_url):
    """An engine, and the proxy that it reaches its node through."""
    url = parse_url(cassandra_url)
    proxy = Proxy(url.hosts[0], url.port)
    await proxy.start()
    engine = await open_engine(at_port(cassandra_url, proxy.port))
    yield engine, proxy
    await engine.close()
    await proxy.stop()


def put(engine, account, link):
    return engine.write(account, [Put(THREAD_LINKS, [(link, 0)])], level=Q)


def set_seq(engine, account, seq):
    return engine.compare_and_set(HEADS, account, expected={}, values={"seq": seq}, level=Q)


async def links_once_back(engine, account):
    async with asyncio.timeout(30):
        while True:
            try:
                return [link for link, _ in await engine.slice(THREAD_LINKS, account, level=Q)]
            except Unavailable:
                await asyncio.sleep(0.1)


async def test_store_that_is_away_is_named_without_its_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(Unavailable) as caught:
            await open_engine(f"cassandra://ann:hunter2@{place}/mail")
    assert str(caught.value) == f"cannot connect to Cassandra at {place}: Connection refused"


@needs_node
async def test_keyspace_that_is_not_migrated_gives_the_line_to_run(cluster_url):
    with pytest.raises(MailstoreError, match="mailstore migrate"):
        await open_engine(f"{cluster_url}/never_migrated")


@needs_node
async def test_unknown_datacenter_is_named(cassandra_url):
    with pytest.raises(InvalidRequest, match="local_dc"):
        await open_engine(f"{cassandra_url}?local_dc=nowhere")


@needs_node
@pytest.mark.slow
async def test_nothing_changes_while_the_store_is_away_and_it_is_used_again(proxied, account):
    engine, proxy = proxied
    await put(engine, account, 1)
    await set_seq(engine, account, 1)
    await proxy.stop()
    with pytest.raises(Unavailable):
        await engine.get(THREAD_LINKS, account, (1,), level=Q)
    with pytest.raises(Unavailable):
        await put(engine, account, 2)
    with pytest.raises(Unavailable):
        await set_seq(engine, account, 2)
    await proxy.start()
    assert await links_once_back(engine, account) == [1]


@needs_node
@pytest.mark.slow
async def test_frozen_store_leaves_a_write_unknown_and_a_read_unavailable(proxied, account):
    engine, proxy = proxied
    await put(engine, account, 1)
    await links_once_back(engine, account)
    proxy.freeze()
    calls = put(engine, account, 2), engine.slice(THREAD_LINKS, account, level=Q)
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [OutcomeUnknown, Unavailable]
    await proxy.stop()
    await proxy.start()
    assert await links_once_back(engine, account) == [1, 2]


@needs_node
@pytest.mark.slow
async def test_compare_and_set_is_not_sent_again_when_its_answer_is_lost(proxied, account):
    engine, proxy = proxied

    def advance(seq):
        return engine.compare_and_set(
            HEADS, account, expected={"seq": seq}, values={"seq": seq + 1}, level=Q
        )

    await engine.compare_and_set(HEADS, account, expected=None, values={"seq": 0}, level=Q)
    await advance(0)
    proxy.freeze()
    call = asyncio.create_task(advance(1))
    await proxy.holding.wait()
    await proxy.stop()
    await proxy.start()
    with pytest.raises(OutcomeUnknown):
        await call
    await links_once_back(engine, account)
    assert await engine.get(HEADS, account, level=Level.SERIAL, columns=("seq",)) == (2,)


@needs_node
@pytest.mark.slow
async def test_loop_that_is_held_up_past_a_heartbeat_keeps_its_connection(cassandra_url, account):
    engine = await open_engine(cassandra_url)
    await engine.compare_and_set(HEADS, account, expected=None, values={"seq": 0}, level=Q)
    await set_seq(engine, account, 1)
    await set_seq(engine, account, 2)
    call = asyncio.create_task(set_seq(engine, account, 3))
    await asyncio.sleep(0)
    time.sleep(6)  # noqa: ASYNC251
    assert await call
    await engine.close()


@needs_node
async def test_closed_engine_leaves_no_socket_open(cassandra_url, account):
    def sockets():
        return {each.laddr for each in psutil.Process().net_connections()}

    before = sockets()
    engine = await open_engine(cassandra_url)
    await put(engine, account, 1)
    await put(engine, account, 2)
    await engine.close()
    assert sockets() <= before


@needs_node
async def test_requests_wait_their_turn_behind_a_full_socket(proxied, account):
    engine, _ = proxied
    packs = [[(part, n, bytes([part + n]) * 250_000) for n in range(16)] for part in range(5)]

    async def store(rows):
        await asyncio.sleep(0.005 * rows[0][0])
        await engine.write(account, [Put(MESSAGES, rows)], level=Q)
        return await engine.slice(MESSAGES, account, rows[0][:1], level=Q)

    assert await asyncio.gather(*map(store, packs)) == packs


@needs_node
async def test_tls_verifies_the_node_and_presents_the_client(cassandra_url, account, tmp_path):
    url, authority = parse_url(cassandra_url), trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    client = authority.issue_cert("client.example")
    authority.cert_pem.write_to_path(tmp_path / "ca")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other")
    client.cert_chain_pems[0].write_to_path(tmp_path / "cert")
    client.private_key_pem.write_to_path(tmp_path / "key")
    proxy = Proxy(url.hosts[0], url.port, context)
    await proxy.start()
    store = at_port(cassandra_url, proxy.port)
    store += f"?tls_cert={tmp_path}/cert&tls_key={tmp_path}/key&tls_ca={tmp_path}"

    engine = await open_engine(f"{store}/ca")
    rows = [(0, n, bytes([n]) * 250_000) for n in range(32)]  # more than the socket takes
    await engine.write(account, [Put(MESSAGES, rows)], level=Q)
    assert await engine.slice(MESSAGES, account, level=Q) == rows

    async def store_again(row):  # small ones go from the loop while the thread sends large ones
        await engine.write(account, [Put(MESSAGES, [row])], level=Q)
        return await engine.get(MESSAGES, account, row[:2], level=Q)

    mixed = [(1, n, bytes([n]) * (10, 20_000, 300_000)[n % 3]) for n in range(30)]
    assert await asyncio.gather(*map(store_again, mixed)) == mixed
    await engine.close()
    with pytest.raises(Unavailable, match="certificate verify failed"):
        await open_engine(f"{store}/other")
    with pytest.raises(InvalidRequest, match="tls_ca: No such file"):
        await open_engine(f"{store}/missing")
    await proxy.stop()


@needs_node
async def test_paxos_rounds_that_a_rival_cuts_short_are_tried_again(proxied, account, monkeypatch):
    engine, _ = proxied
    account_store, answer, rivals = (
        AccountStore(Worker(engine), account),
        cassandra_client.answer,
        [],
    )

    async def outbid(request, *args, **kwargs):
        message = request.message
        is_paxos = ConsistencyLevel.is_serial(message.consistency_level)
        if rivals and (is_paxos or message.serial_consistency_level):
            request.attempted_hosts.append(rivals.pop())
            raise WriteTimeout("", write_type=WriteType.CAS)
        return await answer(request, *args, **kwargs)

    monkeypatch.setattr(cassandra_client, "answer", outbid)
    _, before = await commit(account_store, lambda plan: create(plan, Kind.FOLDER, "First"))
    rivals += range(4)
    assert await engine.get(HEADS, account, level=Level.SERIAL, columns=("seq",)) == (before.seq,)
    assert not rivals
    rivals += range(4)
    _, after = await commit(account_store, lambda plan: create(plan, Kind.FOLDER, "Second"))
    assert (after.seq, rivals) == (before.seq + 1, [])
    await account_store.worker.settle()


@needs_node
async def test_a_read_that_times_out_at_a_node_is_tried_once_more(proxied, account, monkeypatch):
    (engine, _), answer, timeouts = proxied, cassandra_client.answer, []

    async def timing_out(*args, **kwargs):
        if timeouts:
            raise timeouts.pop()
        return await answer(*args, **kwargs)

    monkeypatch.setattr(cassandra_client, "answer", timing_out)
    timeouts += [ReadTimeout("")]
    assert await engine.get(HEADS, account, level=Level.QUORUM) is None
    timeouts += [ReadTimeout(""), ReadTimeout("")]
    with pytest.raises(Unavailable, match="too few replicas answered"):
        await engine.get(HEADS, account, level=Level.QUORUM)


@pytest.mark.parametrize(
    ("error", "sent", "conditional", "lost"),
    [
        (TooFewReplicas("", ConsistencyLevel.QUORUM), 1, False, True),
        (TooFewReplicas("", ConsistencyLevel.QUORUM), 2, False, False),
        (TooFewReplicas("", ConsistencyLevel.SERIAL), 1, True, True),
        (TooFewReplicas("", ConsistencyLevel.QUORUM), 1, True, False),
        (WriteTimeout("", write_type=0), 1, False, False),
    ],
)
def test_write_counts_as_lost_only_when_no_replica_can_have_it(error, sent, conditional, lost):
    assert took_no_effect(error, sent=sent, conditional=conditional) == lost


OUTBID = WriteTimeout("outbid", write_type=WriteType.CAS)
NO_QUORUM = TooFewReplicas("down", ConsistencyLevel.SERIAL, 2, 1)


def answer_with(monkeypatch, *errors):
    """The next requests reach the node, and then end in these errors."""
    left, answer = list(errors), cassandra_client.answer

    async def spoiled(*args, **options):
        page = await answer(*args, **options)
        if left:
            raise left.pop(0)
        return page

    monkeypatch.setattr(cassandra_client, "answer", spoiled)


@needs_node
async def test_an_undecided_round_is_repeated_and_never_called_unavailable(
    cassandra_url, account, monkeypatch
):
    engine = await open_engine(cassandra_url)
    await engine.compare_and_set(HEADS, account, expected=None, values={"seq": 0}, level=Q)
    answer_with(monkeypatch, OUTBID, OUTBID)
    assert await set_seq(engine, account, 1)
    for errors in ([OUTBID, NO_QUORUM], [OUTBID] * 10):
        answer_with(monkeypatch, *errors)
        with pytest.raises(OutcomeUnknown):
            await set_seq(engine, account, 2)
    await engine.close()
