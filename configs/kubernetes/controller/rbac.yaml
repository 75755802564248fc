# All that the controller may do: read one Deployment, set its size, and hold one Lease.
# Shadow mode needs only the first rule, and with KEDA the second can go.
# For Cassandra or Scylla, docs/cassandra.md has the rules that take the place of the first two.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tideline-controller
  namespace: orders
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tideline-controller
  namespace: orders
rules:
  - {apiGroups: [apps], resources: [deployments], resourceNames: [orders], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [orders], verbs: [patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tideline-controller], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tideline-controller
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tideline-controller}
subjects:
  - {kind: ServiceAccount, name: tideline-controller, namespace: orders}
---
# It is made here, since the right to create one cannot be limited to a name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: tideline-controller
  namespace: orders
