{{- $sdk := .Values.agones.serviceaccount.sdk }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $sdk.name }}
  labels: {{- include "berth.labels" . | nindent 4 }}
  annotations: {{- include "berth.keep" . | nindent 4 }}
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
{{- range $namespace := .Values.gameservers.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $sdk.name }}
  namespace: {{ $namespace | quote }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
  annotations:
    {{- include "berth.keep" $ | nindent 4 }}
    {{- with get $sdk.annotations $namespace }}{{ toYaml . | nindent 4 }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $sdk.name }}-access
  namespace: {{ $namespace | quote }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
  annotations: {{- include "berth.keep" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $sdk.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $sdk.name }}, namespace: {{ $namespace | quote }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agones-gameserver-safe-to-evict-false
  namespace: {{ $namespace | quote }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
  annotations: {{- include "berth.keep" $ | nindent 4 }}
spec:
  maxUnavailable: 0%
  selector:
    matchLabels: {agones.dev/safe-to-evict: "false"}
{{- end }}
