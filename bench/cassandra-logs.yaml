# Tiramola's Cassandra runs, learned from without a simulator. bench/logs.sh gives the path of each.
task: scaling
logs:
  step: 1m
  state: [load, throughput, latency_ms]
  size_is: settled # the wait before a change of size grows with that change, in both directions
cluster:
  min_nodes: 8
  max_nodes: 20
  actions: [-2, -1, 0, 1, 2, 4]
  boot: 4m
  drain: 3m
prices: {node_hour: 0.5, million_unserved: 2}
