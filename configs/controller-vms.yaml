# Cassandra on plain VMs, watched by Ganglia. Your two programs start and stop machines.
service: cassandra
mode: shadow # act, once the comparison has convinced you
state: /var/lib/tideline/cassandra
policy:
  store: /var/lib/tideline/store
monitor:
  ganglia:
    address: db-1:8649
    hosts: db-*
    # A metric that each host sends, as with: gmetric --name requests_per_s --value 812 --type double --tmax 30
    # busy_cores is sent likewise, since Ganglia's own cpu_user is a percentage.
    totals: {throughput: requests_per_s, cpu: busy_cores}
    means: {cpu_per_node: cpu_num}
target:
  cassandra:
    hosts: [10.0.0.1, 10.0.0.2] # the seeds, which are never removed
    nodetool: [ssh, "{host}", nodetool]
    start: [/usr/local/bin/start-machine, "{rack}", "{key}"]
    stop: [/usr/local/bin/stop-machine, "{host}"]
    disk_gb: 2000
  # For any other service, in place of cassandra:
  # command: {status: [/usr/local/bin/cluster-status], resize: [/usr/local/bin/cluster-resize, --nodes, "{to}"]}
limits:
  floor: 3
  ceiling: 24
  stuck_after: 6h
