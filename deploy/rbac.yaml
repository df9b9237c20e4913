# One service account for slicepack and the kube-scheduler that calls it.
apiVersion: v1
kind: Namespace
metadata:
  name: slicepack-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicepack
  namespace: slicepack-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicepack
rules:
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicepack
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicepack}
subjects: [{kind: ServiceAccount, name: slicepack, namespace: slicepack-system}]
---
# The stock role covers all else that slicepack does with nodes, pods, budgets and Events.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicepack:kube-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system:kube-scheduler}
subjects: [{kind: ServiceAccount, name: slicepack, namespace: slicepack-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicepack:volume-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system:volume-scheduler}
subjects: [{kind: ServiceAccount, name: slicepack, namespace: slicepack-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicepack
  namespace: slicepack-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [slicepack-settings]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicepack
  namespace: slicepack-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicepack}
subjects: [{kind: ServiceAccount, name: slicepack, namespace: slicepack-system}]
---
# kube-scheduler's own Lease, and what its health port needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicepack
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [slicepack]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicepack
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicepack}
subjects: [{kind: ServiceAccount, name: slicepack, namespace: slicepack-system}]
