task: scaling
demand: {path: table.parquet, step: 30m}
cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 20, boot: 30m}
reward: {throughput: 0.01, nodes: 1}
agent: {updates: 3000, warm_up: 50, batch: 8, replay: 50, hidden: [4], members: 1}
