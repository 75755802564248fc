# A load test for tideline record. It resizes the ring and overloads it, so give it a staging ring.
target:
  cassandra:
    hosts: [10.0.0.1, 10.0.0.2] # the seeds
    nodetool: [ssh, "{host}", nodetool]
    start: [./start-machine, "{rack}", "{key}"]
    stop: [./stop-machine, "{host}"]
    disk_gb: 2000
sizes: [3, 6, 9]
load:
  command: [ycsb, run, cassandra-cql, -P, workloads/workloada, -P, cluster.properties, -s, -threads, "256",
    -target, "{rate}", -p, "operationcount={operations}", -p, "maxexecutiontime={seconds}"]
  rates_per_node: [2000, 4000, 6000, 8000, 10000] # the last must be more than a node can serve
  duration: 5m
