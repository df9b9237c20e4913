# Made-up nodes for `make demo`, with the labels and resources that real ones report.
---
# Four T4s under the NVIDIA GPU Operator.
apiVersion: v1
kind: Node
metadata:
  name: t4
  labels:
    kubernetes.io/hostname: t4
    nvidia.com/gpu.product: Tesla-T4
    nvidia.com/gpu.count: "4"
    nvidia.com/gpu.memory: "15360"
    nvidia.com/gpu.replicas: "1"
    nvidia.com/gpu.sharing-strategy: none
status:
  conditions: [{type: Ready, status: "True"}]
  capacity:
    cpu: 32
    memory: 128Gi
    pods: 110
    nvidia.com/gpu: 4
---
# One A10, which the Operator time-slices four ways.
apiVersion: v1
kind: Node
metadata:
  name: a10-sliced
  labels:
    kubernetes.io/hostname: a10-sliced
    nvidia.com/gpu.product: NVIDIA-A10-SHARED
    nvidia.com/gpu.count: "1"
    nvidia.com/gpu.memory: "23028"
    nvidia.com/gpu.replicas: "4"
    nvidia.com/gpu.sharing-strategy: time-slicing
status:
  conditions: [{type: Ready, status: "True"}]
  capacity:
    cpu: 32
    memory: 128Gi
    pods: 110
    nvidia.com/gpu: 4
---
# Two A100s of 80 GB.
apiVersion: v1
kind: Node
metadata:
  name: a100
  labels:
    kubernetes.io/hostname: a100
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB
    nvidia.com/gpu.count: "2"
    nvidia.com/gpu.memory: "81920"
    nvidia.com/gpu.replicas: "1"
    nvidia.com/gpu.sharing-strategy: none
status:
  conditions: [{type: Ready, status: "True"}]
  capacity:
    cpu: 32
    memory: 128Gi
    pods: 110
    nvidia.com/gpu: 2
---
# One L4 with GKE time-sharing. No label gives the card's memory.
apiVersion: v1
kind: Node
metadata:
  name: gke-l4
  labels:
    kubernetes.io/hostname: gke-l4
    cloud.google.com/gke-accelerator: nvidia-l4
    cloud.google.com/gke-gpu-sharing-strategy: time-sharing
    cloud.google.com/gke-max-shared-clients-per-gpu: "4"
spec:
  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
status:
  conditions: [{type: Ready, status: "True"}]
  capacity:
    cpu: 32
    memory: 128Gi
    pods: 110
    nvidia.com/gpu: 4
---
# One A100 cut into four MIG slices.
apiVersion: v1
kind: Node
metadata:
  name: a100-mig
  labels:
    kubernetes.io/hostname: a100-mig
    nvidia.com/gpu.product: NVIDIA-A100-80GB-PCIe
    nvidia.com/gpu.count: "1"
    nvidia.com/gpu.memory: "81920"
    nvidia.com/gpu.replicas: "0"
    nvidia.com/mig.capable: "true"
    nvidia.com/mig.strategy: mixed
    nvidia.com/mig-1g.10gb.count: "2"
    nvidia.com/mig-1g.10gb.memory: "9728"
    nvidia.com/mig-1g.10gb.product: NVIDIA-A100-80GB-PCIe-MIG-1g.10gb
    nvidia.com/mig-2g.20gb.count: "1"
    nvidia.com/mig-2g.20gb.memory: "19968"
    nvidia.com/mig-2g.20gb.product: NVIDIA-A100-80GB-PCIe-MIG-2g.20gb
    nvidia.com/mig-3g.40gb.count: "1"
    nvidia.com/mig-3g.40gb.memory: "40192"
    nvidia.com/mig-3g.40gb.product: NVIDIA-A100-80GB-PCIe-MIG-3g.40gb
status:
  conditions: [{type: Ready, status: "True"}]
  capacity:
    cpu: 32
    memory: 128Gi
    pods: 110
    nvidia.com/mig-1g.10gb: 2
    nvidia.com/mig-2g.20gb: 1
    nvidia.com/mig-3g.40gb: 1
