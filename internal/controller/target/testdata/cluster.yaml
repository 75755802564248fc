# The fields that the controller reads, as the operators' published Go types name them.
# A field that is not listed is refused, so a write to a wrong path fails.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cassandradatacenters.cassandra.datastax.com}
spec:
  group: cassandra.datastax.com
  scope: Namespaced
  names: {kind: CassandraDatacenter, plural: cassandradatacenters}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, minimum: 1}
                racks: {type: array, items: {type: object, properties: {name: {type: string}}}}
                storageConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scyllaclusters.scylla.scylladb.com}
spec:
  group: scylla.scylladb.com
  scope: Namespaced
  names: {kind: ScyllaCluster, plural: scyllaclusters}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                datacenter:
                  type: object
                  properties:
                    name: {type: string}
                    racks:
                      type: array
                      items:
                        type: object
                        properties: {name: {type: string}, members: {type: integer}, scyllaConfig: {type: string}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.workers.count, statusReplicasPath: .status.workers}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cassandratasks.control.k8ssandra.io}
spec:
  group: control.k8ssandra.io
  scope: Namespaced
  names: {kind: CassandraTask, plural: cassandratasks}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: k8ssandraclusters.k8ssandra.io}
spec:
  group: k8ssandra.io
  scope: Namespaced
  names: {kind: K8ssandraCluster, plural: k8ssandraclusters}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: db}
spec:
  size: 3
  racks: [{name: r1}, {name: r2}, {name: r3}]
  storageConfig: {cassandraDataVolumeClaimSpec: {resources: {requests: {storage: 100G}}}}
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: {name: db}
spec:
  datacenter:
    name: east
    racks: [{name: a, members: 2, scyllaConfig: tuned}, {name: retired, members: 0}, {name: b, members: 1}]
---
apiVersion: example.org/v1
kind: Pool
metadata: {name: db}
spec: {workers: {count: 3, image: worker}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db}]}
---
# No pod is admitted without it.
apiVersion: v1
kind: ServiceAccount
metadata: {name: default}
