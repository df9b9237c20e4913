# One MIG slice on Google Distributed Cloud, where the resource names the profile and the model.
apiVersion: v1
kind: Pod
metadata:
  name: slice
spec:
  restartPolicy: Never
  securityContext:
    seLinuxOptions: {type: unconfined_t}
  containers:
    - name: main
      image: nvidia/cuda:12.4.1-base-ubuntu22.04
      command: [nvidia-smi, -L]
      resources:
        limits:
          nvidia.com/mig-1g.10gb-NVIDIA_A100_80GB_PCIE: 1
