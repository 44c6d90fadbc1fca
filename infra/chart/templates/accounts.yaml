{{- $hasWorker := or (eq .Values.berth.mode "edge") (ne .Values.berth.external.webhookUrl "") }}
{{- range ternary (list "berth-worker" "berth-host") (list "berth-host") $hasWorker }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers, gameserversets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [agones.dev]
    resources: [fleets]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [agones.dev]
    resources: [fleets/status, gameserversets/status]
    verbs: [update, patch]
  # Some clusters ask for this before an owner reference may block its owner's deletion.
  - apiGroups: [agones.dev]
    resources: [fleets/finalizers, gameserversets/finalizers, gameservers/finalizers]
    verbs: [update]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers/status]
    verbs: [update, patch]
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies]
    verbs: [list]
  # The Worker passes requests that follow those policies to the Node host, which can read their Secrets.
  - apiGroups: [allocation.agones.dev]
    resources: [gameserverallocations]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    # Reading them is for the status page.
    verbs: [create, patch, list, watch]
  # Their presence tells GKE Autopilot from other clusters.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [workload-defaulter.config.common-webhooks.networking.gke.io, sasecret-redacter.config.common-webhooks.networking.gke.io]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth
  labels: {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects: {{- include "berth.subjects" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-leases
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-leases
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-leases}
subjects: {{- include "berth.subjects" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-front-proxy-reader
  namespace: kube-system
  labels: {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: berth-host, namespace: {{ .Release.Namespace | quote }}}
{{- /* A rule with no names would grant every Secret. */}}
{{- with .Values.berth.allocationSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-allocation-secrets
  labels: {{- include "berth.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-allocation-secrets
  labels: {{- include "berth.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-allocation-secrets}
subjects:
  - {kind: ServiceAccount, name: berth-host, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
