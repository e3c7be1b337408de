"""The three jobs, through the command, on one Spark session."""

import asyncio
import socket
import ssl
import time
from collections import Counter
from datetime import UTC, datetime
from email import message_from_bytes
from email.utils import parseaddr
from ipaddress import ip_address

import psutil
import pytest
import trustme
from msgspec.structs import replace
from pyspark import SparkContext

from loadtest.harness.filling import import_prepared
from mailstore.accounts import lifecycle
from mailstore.analytics import connector, messages, tagging
from mailstore.analytics.session import plain_errors
from mailstore.demo.generator import generate
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Delete
from mailstore.engines.url import parse_url
from mailstore.errors import MailstoreError
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.preparing import prepare
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.writes import intake
from mailstore.mime.parse import parse
from mailstore.schema.tables.mail import HEADERS
from tests.admin.test_checking import DAMAGE
from tests.analytics.planted import SIZES, adjusted_rand_index, planted_mail, words_of
from tests.support.accounts import rows_in
from tests.support.api import letter
from tests.support.blobs import InDirectory, file_of, with_files
from tests.support.proxy import Proxy
from tests.support.rigs import NEW_YEAR_2020, fill, ids_of, quiet_site

# PySpark leaves a socket of each `collect` to the garbage collector.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::ResourceWarning")]

DAY = 24 * 3600
embedded = pytest.mark.parametrize("own_store_url", ["sqlite"], indirect=True)
on_cassandra = pytest.mark.parametrize(
    "own_store_url", [pytest.param("cassandra", marks=pytest.mark.cassandra)], indirect=True
)


@pytest.fixture
async def site(own_store_url):
    engine = await open_engine(own_store_url)
    async with quiet_site(engine) as site:
        yield site
    await engine.close()


async def bring(site, person, mail):
    """Imports (raw, received_at), and gives the ids."""
    account_store, ids = site.store_of(person), []
    found = [(prepare(raw, parse(raw), received_at=moment), MessageState()) for raw, moment in mail]
    for start in range(0, len(found), intake.IMPORT_BATCH):
        records = await import_prepared(account_store, found[start : start + intake.IMPORT_BATCH])
        ids += await ids_of(account_store, records)
    await person.get("/v1/account")  # which gives even an empty one its head, as `account add` does
    await site.worker.settle()
    return ids


def sums(mail, key):
    counts, sizes = Counter(), Counter()
    for each in mail:
        counts[key(each)] += 1
        sizes[key(each)] += len(each.raw)
    return {name: (counts[name], sizes[name]) for name in counts}


def by(rows, *keys):
    return {tuple(row[key] for key in keys): (row["messages"], row["bytes"]) for row in rows}


def month_of(each):
    return f"{datetime.fromtimestamp(each.received_at, UTC):%Y-%m}"


def domain_of(each):
    return parseaddr(message_from_bytes(each.raw)["From"])[1].rpartition("@")[2]


async def test_usage_equals_the_generators_totals(analyze, own_store_url, site, monkeypatch):
    monkeypatch.setattr(messages, "_BAND", 150)
    monkeypatch.setattr(messages, "_SLICE", 150)
    now = int(time.time())
    mail = {
        "large@example.com": list(generate(320, seed=1, until=now - 400 * DAY)),
        "busy@example.com": list(generate(90, seed=2, until=now)),
        "empty@example.com": [],
    }
    for address, letters in mail.items():
        await bring(site, await site.person(address), [(m.raw, m.received_at) for m in letters])
    leaving = await site.person()
    await fill(site.store_of(leaving), 5)
    await lifecycle.end(site.worker.engine, leaving.account.id)
    before = await rows_in(site.worker.engine)

    found = await analyze("usage", own_store_url, "--domains", 3, "--days", 100)

    assert found["accounts"] == [
        {"address": address, "messages": len(letters), "bytes": sum(len(m.raw) for m in letters)}
        for address, letters in mail.items()
    ]
    recent = [m for m in mail["busy@example.com"] if m.received_at > now - 100 * DAY]
    assert by(found["growing"], "address") == sums(recent, lambda _: ("busy@example.com",))
    everything = [each for letters in mail.values() for each in letters]
    domains = sums(everything, domain_of)
    named = sorted(domains, key=lambda domain: -domains[domain][1])[:3]

    def folded(each):
        return domain_of(each) if domain_of(each) in named else "(others)"

    assert [row["domain"] for row in found["domains"]] == [*named, "(others)"]
    assert by(found["domains"], "domain") == sums(everything, lambda m: (folded(m),))
    assert by(found["months"], "month") == sums(everything, lambda m: (month_of(m),))
    crossed = sums(everything, lambda m: (month_of(m), folded(m)))
    assert by(found["months_by_domain"], "month", "domain") == crossed
    assert await rows_in(site.worker.engine) == before


@on_cassandra
async def test_usage_passes_more_dead_rows_than_one_read_may(analyze, own_store_url, site):
    me, dead = await site.person(), 110_000
    account_store = site.store_of(me)

    async def skip(plan):
        plan.head = replace(plan.head, next_message=dead)

    await commit(account_store, skip)
    for start in range(0, dead, 5000):
        keys = [(number,) for number in range(start, start + 5000)]
        await account_store.engine.write(
            account_store.account, [Delete(HEADERS, keys)], level=account_store.level
        )
    await bring(site, me, [(b"Subject: From nobody\r\n\r\n", NEW_YEAR_2020)])

    found = await analyze("usage", own_store_url, me.account.address)
    assert found["domains"] == [{"domain": "(none)", "messages": 1, "bytes": 24}]


async def test_check_finds_planted_damage_and_leaves_it(analyze, own_store_url, site, tmp_path):
    expected, bucket = {}, InDirectory(tmp_path / "blobs")
    await attachment.attach(site.worker, bucket.url)
    for n, kind in enumerate(["lost index row", None, "wrong count", "lost thread", None]):
        person = await site.person(f"p{n}@example.com")
        await fill(site.store_of(person), 24, thread_size=3)
        if kind:
            damage, expected[person.account.address] = DAMAGE[kind]
            await damage(site.store_of(person))
            site.people.remove(person)
    await person.add(with_files(file_of(20_000)))
    await site.worker.settle()
    (bucket.path / min(bucket.sizes())).unlink()
    expected[person.account.address] = "is missing"
    site.people.remove(person)
    before = await rows_in(site.worker.engine)

    found = await analyze("check", own_store_url, status=1)

    assert [each["address"] for each in found["accounts"]] == [
        f"p{n}@example.com" for n in range(5)
    ]
    damaged = {each["address"]: each["differences"] for each in found["accounts"]}
    assert {address for address in damaged if damaged[address]} == expected.keys()
    assert all(words in " ".join(damaged[address]) for address, words in expected.items())
    assert await rows_in(site.worker.engine) == before


async def test_topics_recovers_planted_topics_as_tags(analyze, own_store_url, site):
    me, other = await site.person(), await site.person()
    await fill(site.store_of(other), 10)
    truth, raws = zip(*planted_mail(), strict=True)
    ids = await bring(site, me, [(raw, NEW_YEAR_2020) for raw in (*raws, letter("Zyzzyva"))])
    own_tag = await me.make("tag", "Mine")
    earlier = await me.make("tag", "of an earlier run", await me.make("tag", tagging.PARENT))
    await me.change(ids[-1], add_tags=[own_tag, earlier])

    address = me.account.address
    found = await analyze("topics", own_store_url, address, "--clusters", len(SIZES), "--tag")

    tags = {item["id"]: item["tags"] for item in await me.walk()}
    assert tags[ids[-1]] == [own_tag]
    index = adjusted_rand_index(truth, [tuple(tags[id]) for id in ids[:-1]])
    print(f"adjusted Rand index: {index:.3f}")
    assert index >= 0.8
    assert (found["messages"], found["unplaced"]) == (len(ids), 1)
    made = {c["name"]: c["total"] for c in (await me.collections()).values() if c["parent_id"]}
    assert made == {topic["name"]: topic["messages"] for topic in found["topics"]}
    for topic in found["topics"]:
        planted = int(topic["senders"][0].removeprefix("on").partition("@")[0])
        assert set(topic["name"].split()) <= set(words_of(planted))


@embedded
async def test_topics_of_real_mail_tell_its_mailing_lists_apart(
    analyze, own_store_url, site, corpus
):
    for n in range(2):
        person = await site.person()
        await bring(site, person, [(raw, NEW_YEAR_2020) for raw in dict.fromkeys(corpus[n::4])])
    site.people.clear()  # their mailboxes are only read

    found = await analyze("topics", own_store_url, "--clusters", 20, "--tries", 1)

    for word in ("ilug", "razor", "satalk", "rpm"):
        assert any(word in topic["words"] for topic in found["topics"]), word


@embedded
async def test_too_little_mail_gets_a_plain_answer(analyze, own_store_url, site):
    assert (await analyze("usage", own_store_url))["accounts"] == []
    assert (await analyze("check", own_store_url))["accounts"] == []
    assert (await analyze("topics", own_store_url))["messages"] == 0

    me = await site.person()
    await bring(site, me, [(letter(word), NEW_YEAR_2020) for word in ("Oak", "Ash", "Elm")])
    for clusters in (10, 2):  # too few messages, and then no word that two of them share
        args = (me.account.address, "--clusters", clusters, "--tag")
        found = await analyze("topics", own_store_url, *args)
        assert (found["topics"], found["messages"]) == ([], 3)
    assert not [each for each in (await me.collections()).values() if each["kind"] == "tag"]


@on_cassandra
async def test_connector_verifies_the_node_and_presents_the_client(
    analyze, spark, own_store_url, site, tmp_path, cassandra_session
):
    me = await site.person()
    await fill(site.store_of(me), 3)
    password = '"${a}\\é'  # one that needs quoting
    role = "CREATE ROLE IF NOT EXISTS ada WITH LOGIN = true AND PASSWORD = %s"
    if parse_url(own_store_url).user:  # a node without secrets takes any login
        cassandra_session.execute(role, [password])
    url, authority = parse_url(own_store_url), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "cert"
    )

    async def behind_certificate_for(*names):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.verify_mode = ssl.CERT_REQUIRED
        authority.configure_trust(context)
        authority.issue_cert(*names).configure_cert(context)
        proxy = Proxy(url.hosts[0], url.port, context)
        await proxy.start()
        place = f"ada:{password}@127.0.0.1:{proxy.port}"
        files = f"tls_ca={tmp_path}/ca&tls_cert={tmp_path}/cert"
        return proxy, f"cassandra://{place}/{url.keyspace}?{files}"

    # The service's driver verifies the address, and the connector's the name that it resolves to.
    name, _ = await asyncio.to_thread(socket.getnameinfo, ("127.0.0.1", 0), 0)
    proxy, store = await behind_certificate_for("127.0.0.1", name)
    assert (await analyze("usage", store))["accounts"][0]["messages"] == 3
    await proxy.stop()

    proxy, store = await behind_certificate_for("elsewhere.example")
    with pytest.raises(MailstoreError, match="SSL"), plain_errors():
        await asyncio.to_thread(connector.read, spark, parse_url(store), HEADERS, 0)
    await proxy.stop()


def test_failure_in_an_executor_is_one_line(spark):
    def fail(_):
        raise MailstoreError("The store is away.")

    with (
        pytest.raises(MailstoreError, match=r"^Spark failed: The store is away\. .*$"),
        plain_errors(),
    ):
        spark.sparkContext.parallelize([1], 1).map(fail).collect()


def test_local_spark_listens_only_on_loopback(spark):
    sockets = psutil.Process(SparkContext._gateway.proc.pid).net_connections()
    addresses = [ip_address(each.laddr.ip) for each in sockets if each.status == "LISTEN"]
    assert addresses
    assert all((getattr(each, "ipv4_mapped", None) or each).is_loopback for each in addresses)
