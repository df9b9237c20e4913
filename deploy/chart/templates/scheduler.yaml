{{- if and (not (include "slicepack.ownScheduler" .)) (not .Values.webhook.enabled) }}
{{- fail "mode=default-scheduler needs the webhook: without it, GPU pods would bypass slicepack" }}
{{- end -}}
{{- $own := include "slicepack.ownScheduler" . }}
apiVersion: apps/v1
kind: {{ if $own }}Deployment{{ else }}DaemonSet{{ end }}
metadata:
  {{- include "slicepack.metadata" (list . "slicepack") | nindent 2 }}
spec:
  {{- if $own }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{ include "slicepack.selector" "scheduler" }}
  template:
    {{- include "slicepack.pod" . | nindent 4 }}
{{- if $own }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "slicepack.metadata" (list . "slicepack") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ include "slicepack.selector" "scheduler" }}
{{- end }}
{{- if ne .Release.Namespace "kube-system" }}
---
# GKE admits pods of the system priority classes only where a quota names those classes.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "slicepack.metadata" (list . "slicepack-critical-pods") | nindent 2 }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-cluster-critical, system-node-critical]
{{- end }}
{{- with .Values.settings }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "slicepack.metadata" (list $ "slicepack-settings") | nindent 2 }}
data:
  settings.yaml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
