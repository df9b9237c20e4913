# Three replicas with 4 GiB each, never two on one card. The annotations go on the pod template.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  replicas: 3
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
      annotations:
        slicepack.io/memory: 4Gi
        slicepack.io/separate: inference
        slicepack.io/containers: model
    spec:
      containers:
        - name: logger  # Sees no GPU.
          image: busybox:1.36
          command: [sleep, infinity]
        - name: model
          image: nvidia/cuda:12.4.1-base-ubuntu22.04
          command: [sleep, infinity]
