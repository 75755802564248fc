name: placement
task: placement
seed: 1
tenants:
  path: tenants.parquet
datacenter:
  levels:
    - {count: 2, uplink: 200}
    - {count: 4, uplink: 100}
    - {count: 16, uplink: 25, cores: 64, memory_gb: 256}
migrations_per_vm: 0.1 # each VM placed earns a tenth of a migration
