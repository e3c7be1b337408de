# For all three nodes. docs/cassandra.md gives the reasons for what differs from the stock file.
cluster_name: mailstore
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
num_tokens: 16
endpoint_snitch: GossipingPropertyFileSnitch
dynamic_snitch: false
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "172.30.1.11,172.30.1.12,172.30.1.13"}]
listen_interface: eth0
rpc_interface: eth0

data_file_directories: [/var/lib/cassandra/data]
commitlog_directory: /var/lib/cassandra/commitlog
hints_directory: /var/lib/cassandra/hints
saved_caches_directory: /var/lib/cassandra/saved_caches
cdc_raw_directory: /var/lib/cassandra/cdc_raw

commitlog_sync: batch
commitlog_disk_access_mode: mmap
disk_failure_policy: stop
paxos_variant: v2
storage_compatibility_mode: NONE
sstable: {selected_format: bti}
column_index_size: 4KiB
memtable:
  configurations:
    trie: {class_name: TrieMemtable}
    default: {inherits: trie}
memtable_allocation_type: offheap_objects
default_compaction:
  class_name: UnifiedCompactionStrategy
  parameters: {scaling_parameters: T4}

authenticator: PasswordAuthenticator
authorizer: CassandraAuthorizer
# Every node has the roles and asks only itself, or no query would pass with two nodes down.
default_keyspace_rf: 3
auth_read_consistency_level: LOCAL_ONE
# Any user of the host can reach the internode port, which asks for no password.
server_encryption_options:
  internode_encryption: all
  optional: false
  require_client_auth: true
  keystore: /run/secrets/internode.pem
  truststore: /run/secrets/internode.crt
  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}
client_encryption_options:
  enabled: true
  optional: false
  keystore: /run/secrets/cassandra.pem
  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}
