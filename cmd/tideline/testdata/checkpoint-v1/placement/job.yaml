task: placement
tenants: {path: table.parquet}
datacenter: {levels: [{count: 2, uplink: 30}, {count: 4, uplink: 20, cores: 48, memory_gb: 256}]}
agent: {members: 1, decisions: 60, updates: 4000, batch: 4, hidden: [4], other_trees: false}
