apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      nvidia.com/gpu.count: "2"
      nvidia.com/gpu.product: Tesla-T4
    name: gpu-1
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
  status:
    allocatable:
      cpu: 15890m
      memory: 64Gi
      nvidia.com/gpu: "2"
      pods: "58"
- apiVersion: v1
  kind: Node
  metadata:
    name: cpu-1
  status:
    allocatable:
      cpu: "4"
      memory: 16Gi
      pods: "58"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      slicepack.io/devices: "1"
      slicepack.io/share: "0.25"
    labels:
      app: web
      pod-template-hash: 5d9c7
    name: web-5d9c7-x2k4p
    namespace: shop
    ownerReferences:
    - controller: true
      kind: ReplicaSet
      name: web-5d9c7
    uid: uid-web
  spec:
    containers:
    - name: main
      resources:
        requests:
          cpu: 500m
    nodeName: gpu-1
    priority: 7
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: train
    namespace: ml
    uid: uid-train
  spec:
    containers:
    - name: main
      resources:
        limits:
          nvidia.com/gpu: "2"
    priorityClassName: urgent
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: done
    namespace: ml
    uid: uid-done
  spec:
    containers:
    - name: main
    nodeName: cpu-1
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    name: proxy-8fz2q
    namespace: kube-system
    ownerReferences:
    - controller: true
      kind: DaemonSet
      name: proxy
    uid: uid-proxy
  spec:
    containers:
    - name: main
    nodeName: cpu-1
    priorityClassName: system-node-critical
  status:
    phase: Running
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: web
    namespace: shop
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: urgent
  value: 1000
kind: List
metadata:
  resourceVersion: ""
