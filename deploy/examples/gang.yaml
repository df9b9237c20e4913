# Four workers that start together or not at all. With only a size, the gang is the Job's pods.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4  # At least the gang's size, or the gang never has all of its pods.
  template:
    metadata:
      annotations:
        slicepack.io/share: "0.5"
        slicepack.io/gang-size: "4"
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: nvidia/cuda:12.4.1-base-ubuntu22.04
          command: [nvidia-smi, -L]
