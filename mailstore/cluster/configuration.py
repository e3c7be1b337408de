"""A node's settings: its files and its command line. Both are made anew at each start."""

from importlib.resources import files
from pathlib import Path

import psutil
import yaml

from mailstore.cluster import credentials, java
from mailstore.cluster.layout import ClusterLayout, Node, address_of

JMX_FLAG = "-Dcassandra.jmx.local.port="


def write(layout: ClusterLayout, node: Node) -> None:
    node.directory.mkdir(mode=0o700, exist_ok=True)
    for name, text in {
        "cassandra.yaml": yaml.safe_dump(_settings(layout, node) | _access_settings(layout)),
        "cassandra-rackdc.properties": f"dc={layout.datacenter(node)}\nrack=rack1\n",
        "logback.xml": files(__package__).joinpath("logback.xml").read_text("ascii"),
    }.items():
        (node.directory / name).write_text(text, "ascii")


def config_flag(node: Node) -> str:
    return f"-Dcassandra.config={(node.directory / 'cassandra.yaml').as_uri()}"


def arguments(
    layout: ClusterLayout, node: Node, class_path: list[Path], jmx_port: int
) -> list[str]:
    """For a process whose working directory is the node's."""
    jamm = next(jar for jar in class_path if jar.name.startswith("jamm-"))
    placement = node.directory / "cassandra-rackdc.properties"
    return [
        config_flag(node),
        f"{JMX_FLAG}{jmx_port}",
        *_memory_flags(layout),
        *_gossip_flags(layout, node),
        *_access_flags(layout),
        *java.FLAGS,
        f"-javaagent:{jamm}",
        "-Xss256k",
        "-XX:+ExitOnOutOfMemoryError",
        "-Djdk.attach.allowAttachSelf=true",
        "-Dio.netty.tryReflectionSetAccessible=true",
        "-Dchronicle.analytics.disable=true",
        "-Dcassandra-foreground=yes",
        f"-Dcassandra-rackdc.properties={placement.as_uri()}",
        "-Dcassandra.storagedir=.",
        "-Dcassandra.logdir=.",
        "-Dlogback.configurationFile=logback.xml",
        "-Dcassandra.superuser_setup_delay_ms=0",
        "-Dcassandra.shutdown_announce_in_ms=0",
        "org.apache.cassandra.service.CassandraDaemon",
    ]


def _access_flags(layout: ClusterLayout) -> list[str]:
    if layout.access == "open":
        return []
    return [
        "-Dcom.sun.management.jmxremote.authenticate=true",
        f"-Dcom.sun.management.jmxremote.password.file=../{credentials.JMX_PASSWORDS}",
        # A slow hash only guards a password that can be guessed, and each connection pays for it.
        "-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4",
    ]


def _access_settings(layout: ClusterLayout) -> dict[str, object]:
    if layout.access == "open":
        return {}
    settings: dict[str, object] = {
        "authenticator": "PasswordAuthenticator",
        "auth_read_consistency_level": "LOCAL_ONE",
        "auth_write_consistency_level": "ALL",
        "server_encryption_options": {"internode_encryption": "all", **_mutual_tls()},
    }
    if layout.is_sealed:
        clients = _mutual_tls()
    else:
        clients = _mutual_tls() | {"optional": True, "require_client_auth": False}
    settings["client_encryption_options"] = {"enabled": True, **clients}
    return settings


def _mutual_tls() -> dict[str, object]:
    return {
        "optional": False,
        "require_client_auth": True,
        "keystore": f"../{credentials.KEY}",
        "truststore": f"../{credentials.CERTIFICATE}",
        "ssl_context_factory": {
            "class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"
        },
    }


def _memory_flags(layout: ClusterLayout) -> list[str]:
    if layout.testing:
        return [f"-Xmx{layout.heap or '768M'}", *java.QUICK_START]
    # All heaps together get a quarter of the host: Cassandra reads through the page cache.
    share = psutil.virtual_memory().total // 4 // len(layout.numbers) // 2**20
    heap = layout.heap or f"{min(max(share, 1024), 4096)}M"
    return [f"-Xms{heap}", f"-Xmx{heap}", "-XX:+UseG1GC", "-XX:+ParallelRefProcEnabled"]


def _gossip_flags(layout: ClusterLayout, node: Node) -> list[str]:
    """The stock delays are for a real network. A joining node must still hear of the whole ring."""
    # This one keeps its stock value, and does not follow the ring delay down. A node forgets a
    # starting peer that is silent for half of it, and never again pushes schema changes to it.
    patience = "-Dcassandra.gossip_quarantine_delay_ms=60000"
    if node.number > layout.seeds:
        return [patience, "-Dcassandra.ring_delay_ms=10000"]
    return [
        patience,
        "-Dcassandra.ring_delay_ms=1000",
        "-Dcassandra.skip_wait_for_gossip_to_settle=0",
    ]


def _settings(layout: ClusterLayout, node: Node) -> dict[str, object]:
    # With a single seed, nodes that restart together can find nobody to gossip with.
    seeds = (f"{address_of(seed)}:{layout.internode_port}" for seed in layout.seed_numbers)
    return {
        "cluster_name": layout.name,
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "endpoint_snitch": "GossipingPropertyFileSnitch",
        # Else a node may pass over its own replica for one that has only just died.
        "dynamic_snitch": False,
        "seed_provider": [
            {
                "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                "parameters": [{"seeds": ",".join(seeds)}],
            }
        ],
        "listen_address": node.address,
        "rpc_address": node.address,
        "storage_port": layout.internode_port,
        "native_transport_port": layout.port,
        "num_tokens": 1,
        "initial_token": str(layout.token(node)),
        "auto_bootstrap": node.number > layout.seeds,
        # The stock `periodic` loses acknowledged writes when a node is killed.
        "commitlog_sync": "batch",
        "commitlog_disk_access_mode": "mmap",
        # As in the stock file. Left out, it is `ignore`, and a node with a failed disk serves on.
        "disk_failure_policy": "stop",
        "storage_compatibility_mode": "NONE",
        # A row index on disk, with small blocks, keeps a read inside a large partition cheap.
        "sstable": {"selected_format": "bti"},
        "column_index_size": "4KiB",
        "memtable": {
            "configurations": {
                "trie": {"class_name": "TrieMemtable"},
                "default": {"inherits": "trie"},
            }
        },
        "memtable_allocation_type": "offheap_objects",
        "default_compaction": {
            "class_name": "UnifiedCompactionStrategy",
            "parameters": {"scaling_parameters": "T4"},
        },
        # Fewer round trips than v1, and still linearizable while a node joins.
        "paxos_variant": "v2",
        "auto_snapshot": not layout.testing,
    }
