# A namespace whose pods may book two GPUs in all.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: gpus
  namespace: team-a
spec:
  hard:
    requests.slicepack.io/milli-gpu: "2000"
