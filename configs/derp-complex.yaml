# The DERP paper's complex scenario. The policy sees the size, the throughput (not the load),
# the read share, the I/O rate, the RAM size and five inputs of noise.
# Add --set agent.preset=paper for the paper's own learner.
name: derp-complex
task: scaling
seed: 1
demand:
  path: ../datasets/derp-complex.parquet
  step: 1m
  signal: served
  test_from: 2026-01-08T11:20:00Z # step 5,000
  seasonal: false # the scenario has no clock
  features: [read_share, io, small_ram, noise_1, noise_2, noise_3, noise_4, noise_5]
cluster:
  capacity_per_node: 10
  capacity_effects: # a node serves 10 × read share, less up to 2 for I/O and 0.3 for small RAM
    read_share: [[0, -1], [1, 0]]
    io: [[0.7, 0], [0.9, -0.2]]
    small_ram: [[0, 0], [1, -0.03]]
  min_nodes: 1
  max_nodes: 20
  initial_nodes: 10
reward: {throughput: 1, nodes: 2}
agent: {preset: quick, export: network}
