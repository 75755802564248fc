# Two services on the demo's trace, for tideline nightly configs/fleet.yaml --store out/store --out out/fleet --now 2026-02-02
defaults:
  task: scaling
  demand: {path: ../datasets/demo-demand.parquet, step: 5m}
  cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 24, initial_nodes: 8, actions: [-2, -1, 0, 1, 2, 4], boot: 10m, drain: 5m}
  prices: {node_hour: 0.5, million_unserved: 1.5}
jobs:
  - name: orders
  - name: search
    demand: {scale: 2}
    cluster: {max_nodes: 48, initial_nodes: 16}
