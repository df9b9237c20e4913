# Two whole T4s of one node. In the demo cluster it has to wait.
apiVersion: v1
kind: Pod
metadata:
  name: two-gpus
  annotations:
    slicepack.io/count: "2"
    slicepack.io/models: T4
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: nvidia/cuda:12.4.1-base-ubuntu22.04
      command: [nvidia-smi, -L]
