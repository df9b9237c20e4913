# A quarter of a GPU. `kubectl logs share` shows the card and the grant.
apiVersion: v1
kind: Pod
metadata:
  name: share
  annotations:
    slicepack.io/share: "0.25"
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: nvidia/cuda:12.4.1-base-ubuntu22.04
      command: [sh, -c, 'nvidia-smi -L; echo "share $SLICEPACK_SHARE, $SLICEPACK_MEMORY_MIB MiB"']
