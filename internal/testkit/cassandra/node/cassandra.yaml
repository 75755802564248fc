cluster_name: tideline
num_tokens: 16
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "{{.Seed}}"}]
listen_address: {{.Host}}
rpc_address: {{.Host}}
auto_bootstrap: {{.Bootstraps}}
commitlog_sync: periodic
commitlog_sync_period: 10s
commitlog_segment_size: 4MiB
auto_snapshot: false
crypto_provider: [{class_name: org.apache.cassandra.security.JREProvider}]

# The nodes share a machine, so each gets a capacity that is far below the machine's.
native_transport_rate_limiting_enabled: true
native_transport_max_requests_per_second: {{.NodeRate}}
stream_throughput_outbound: 1MiB/s
entire_sstable_stream_throughput_outbound: 1MiB/s
