# Learns from logs alone: those of a noisy threshold controller on the DERP paper's complex scenario.
# The truth is known here. To see it, run the policy in the simulator:
#   tideline evaluate configs/derp-complex.yaml --policy DIR/policy.safetensors --out DIR/truth
name: derp-logs
task: scaling
seed: 1
logs:
  path: ../datasets/derp-log.parquet
  step: 1m
  test_from: 2026-01-08T11:20:00Z # step 5,000
  state: [throughput, read_share, io, small_ram, noise_1, noise_2, noise_3, noise_4, noise_5]
cluster:
  min_nodes: 1
  max_nodes: 20
  initial_nodes: 10
reward: {throughput: 1, nodes: 2}
