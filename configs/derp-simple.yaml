# The DERP paper's simple scenario. The policy sees the size, the load, the read share and
# seven inputs of noise. It learns on a load of period 250 and is tested on one of period 125.
# Add --set agent.preset=paper for the paper's own learner.
name: derp-simple
task: scaling
seed: 1
demand:
  path: ../datasets/derp-simple.parquet
  step: 1m
  test_from: 2026-01-08T11:20:00Z # step 5,000
  seasonal: false # the scenario has no clock
  features: [read_share, noise_1, noise_2, noise_3, noise_4, noise_5, noise_6, noise_7]
cluster:
  capacity_per_node: 10
  capacity_effects:
    read_share: [[0, -1], [1, 0]] # a node serves 10 × read share
  min_nodes: 1
  max_nodes: 20
  initial_nodes: 10
reward: {throughput: 1, nodes: 3}
agent: {preset: quick, export: network}
