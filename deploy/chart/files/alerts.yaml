# Alert rules for Prometheus. Every replica reports the whole cluster, hence each `max`.
groups:
  - name: slicepack
    rules:
      - alert: SlicepackGpuOverbooked
        expr: max by (model) (slicepack_model_overbooked_gpus) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} {{ $labels.model }} GPUs have more booked than they hold."
          description: >-
            Something else placed pods there, or a card shrank. They take no more pods.
            `kubectl slicepack status` names them; delete pods from each until it fits.
      - alert: SlicepackNoLeader
        expr: absent(slicepack_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No slicepack decides, so no new GPU pod is placed.
          description: >-
            Running pods are not affected. Look at slicepack's pods and their logs, and at the Lease
            of its kube-scheduler in kube-system.
      - alert: SlicepackNotReady
        expr: slicepack_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "slicepack at {{ $labels.instance }} has not finished starting."
          description: Its /readyz says what it waits for. Most often that is a right, or sound settings.
      - alert: SlicepackSettingsInvalid
        expr: min(slicepack_settings_valid) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: slicepack cannot use its settings, and a replica that starts will not become ready.
          description: >-
            Running replicas keep the last sound settings. `kubectl slicepack doctor` and the Event
            InvalidSettings on the ConfigMap name the mistake.
      - alert: SlicepackWatchStale
        expr: slicepack_watch_age_seconds > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "slicepack at {{ $labels.instance }} hears nothing of {{ $labels.resource }}."
          description: It does not learn of freed room or new nodes. Its log has the API server's answers.
      - alert: SlicepackBindsFailing
        expr: sum(rate(slicepack_binds_total{result="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: slicepack cannot write some Bindings.
          description: Its log has a line "cannot bind" for each, with the API server's answer.
      - alert: SlicepackSlow
        expr: >-
          histogram_quantile(0.99, sum by (le, verb)
          (rate(slicepack_verb_duration_seconds_bucket{verb=~"filter|prioritize"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One {{ $labels.verb }} call in a hundred takes {{ $value | humanizeDuration }}."
          description: kube-scheduler waits that long for each pod. See whether slicepack is short of CPU.
      - alert: SlicepackPodsNotTried
        expr: max(slicepack_pending_longest_seconds{reason="not_tried"}) > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No scheduler has tried some GPU pods for over five minutes.
          description: >-
            They name a scheduler that does not run. `kubectl slicepack status -o wide` says which.
      - alert: SlicepackGangCannotStart
        # Only the leader knows which gangs have had pods that succeeded, and so are not incomplete.
        expr: >-
          max by (state) (slicepack_waiting_gang_longest_seconds{state=~"incomplete|disagrees"}
          and ignoring (state) slicepack_leader == 1) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A gang has waited {{ $value | humanizeDuration }}, and no room would start it: {{ $labels.state }}."
          description: >-
            It has fewer pods than its size, or they differ in size or priority.
            `kubectl slicepack status` names it. Look at its Job's parallelism, and at quotas.
      - alert: SlicepackPodsWaiting
        expr: max by (reason) (slicepack_pending_longest_seconds{reason!~"not_tried|gated|gang_incomplete|gang_disagrees"}) > 1800
        for: 2m
        labels: {severity: info}
        annotations:
          summary: "A GPU pod has waited {{ $value | humanizeDuration }}: {{ $labels.reason }}."
          description: >-
            `kubectl slicepack status` lists the pods, and `kubectl slicepack explain POD` says what
            would make one fit.
      - alert: SlicepackNodeWarnings
        expr: max(slicepack_nodes_with_warnings) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes have GPU labels or pods that slicepack cannot account for."
          description: Some of their GPUs may take no pods. `kubectl slicepack status` has the warnings.
