# An alert rule for Prometheus, on the metrics of slicepack's agent.
groups:
  - name: slicepack-agent
    rules:
      - alert: SlicepackPodOverGrant
        expr: slicepack_pod_gpu_memory_used_bytes > slicepack_pod_gpu_memory_granted_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.pod }} holds {{ $value | humanize1024 }}B of
            {{ $labels.UUID }}, more than it was granted.
          description: Its neighbours may run out of memory. Raise its request, or limit its framework.
