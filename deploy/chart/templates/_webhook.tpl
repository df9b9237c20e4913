{{/* CEL. The API server decides by these, without calling slicepack, which writes depend on it. */}}

{{- define "slicepack.isOurKey" -}}
k.matches('(?i)^(state[.])?slicepack[.]io/')
{{- end }}

{{/* Takes "object" or "oldObject". */}}
{{- define "slicepack.isAnnotated" -}}
{{ . }}.metadata.?annotations.orValue({}).exists(k, {{ include "slicepack.isOurKey" . }})
{{- end }}

{{/* A new pod has an annotation of slicepack's, or is a plugin pod that slicepack schedules. */}}
{{- define "slicepack.asksForGpu" -}}
!('system:nodes' in request.userInfo.?groups.orValue([])) && (
{{ include "slicepack.isAnnotated" "object" }} || (
object.spec.schedulerName in ['default-scheduler', '{{ .Values.schedulerName }}'] &&
object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') != 'gpu-operator' &&
!object.metadata.?labels.app.orValue('').matches('^nvidia-.*-validator$') &&
[object.spec.?initContainers.orValue([]), object.spec.?containers.orValue([])].exists(list,
list.exists(c, c.?resources.limits.orValue({}).exists(r,
r.matches('^nvidia[.]com/(gpu|gpu[.]shared|mig-.*|gpu-pod-.*)$') &&
c.resources.limits[r] != '0')))))
{{- end }}

{{/* Takes two of "object" and "oldObject". */}}
{{- define "slicepack.hasAnnotationNotIn" -}}
{{ first . }}.metadata.?annotations.orValue({}).exists(k, {{ include "slicepack.isOurKey" . }} &&
{{ last . }}.metadata.?annotations[?k] != {{ first . }}.metadata.?annotations[?k])
{{- end }}

{{- define "slicepack.isUntrusted" -}}
!(request.userInfo.username in {{ include "slicepack.trustedUsers" . }})
{{- end }}

{{/* What the webhooks share. Takes the root, the path and the CA in base64. */}}
{{- define "slicepack.webhookClient" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Fail
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
clientConfig:
  {{- if $root.Values.webhook.url }}
  url: {{ $root.Values.webhook.url }}{{ index . 1 }}
  {{- else }}
  service: {namespace: {{ quote $root.Release.Namespace }}, name: slicepack-webhook, path: {{ index . 1 }}}
  {{- end }}
  {{- with last . }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
