# What the nightly CronJob reads: see docs/deploying.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tideline-nightly
data:
  # A folder on the volume below, or s3://BUCKET/PREFIX.
  store: /var/lib/tideline/store
  # /etc/tideline-key/tideline.key signs policies with the Secret tideline-key.
  sign-key: ""
  fleet.yaml: |
    defaults:
      task: scaling
      demand: {step: 5m}
      cluster: {capacity_per_node: 1000, min_nodes: 3, max_nodes: 24, boot: 10m, drain: 5m}
      prices: {node_hour: 0.40, million_unserved: 15}
    jobs:
      - {name: orders, demand: {path: /var/lib/tideline/traces/orders}}
      - {name: search, demand: {path: /var/lib/tideline/traces/search}}
---
# Checkpoints, reports and, unless they are in S3, the traces and the store. Every shard mounts it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tideline
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
