{{- if and .Values.agent.enabled (dig "metrics" "enabled" false .Values.agent) }}
{{- $monitoring := include "slicepack.monitoring" . | fromJson }}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "slicepack.labelledMetadata" (list . "slicepack-agent" $monitoring.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{ include "slicepack.selector" "agent" }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval | default "30s" }}
      # Or the labels `namespace` and `pod` would be the agent's own on every series.
      honorLabels: true
{{- end }}
{{- if $monitoring.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "slicepack.labelledMetadata" (list . "slicepack-agent" $monitoring.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/agent-alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
