# A made-up Cassandra service: four weeks of demand, and a load test of its cluster.
name: demo
task: scaling
seed: 1
demand:
  path: ../datasets/demo-demand.parquet
  step: 5m
cluster:
  recordings: [../datasets/demo-sweep.parquet]
  min_nodes: 3
  max_nodes: 24
  initial_nodes: 8
  actions: [-2, -1, 0, 1, 2, 4]
  boot: 10m
  drain: 5m
  resize_drag: 0.08
# For each step: a node costs 1, and leaving its 1,000 requests a second unserved costs 10.
reward: {throughput: 0.01, nodes: 1, latency: 0.01}
