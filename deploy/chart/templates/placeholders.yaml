{{- if (.Values.settings | default dict).scaleUp }}
# The right to create pods is the right to run anything as any account of the namespace. This leaves
# slicepack only pods that never run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "slicepack.clusterMetadata" "slicepack-placeholders" | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods, pods/binding, bindings]}
  matchConditions:
    - name: is-slicepack
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:slicepack'
  variables:
    - {name: isPod, expression: "request.kind.kind == 'Pod'"}
    - {name: isPlaceholder, expression: "object.metadata.name.startsWith('slicepack-placeholder-')"}
  validations:
    - message: slicepack may create no pods but placeholders
      expression: >-
        !variables.isPod || variables.isPlaceholder &&
        dyn(object).spec.schedulerName == 'slicepack-placeholder' && !has(dyn(object).spec.nodeName)
    - message: a placeholder is never bound
      expression: variables.isPod || !variables.isPlaceholder
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "slicepack.clusterMetadata" "slicepack-placeholders" | nindent 2 }}
spec:
  policyName: slicepack-placeholders
  validationActions: [Deny]
{{- end }}
