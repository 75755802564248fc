task: scaling
logs: {path: table.parquet, step: 30m, state: [throughput]}
cluster: {min_nodes: 3, max_nodes: 24}
reward: {throughput: 0.01, nodes: 1}
agent: {updates: 4000, batch: 8, hidden: [4], members: 1}
