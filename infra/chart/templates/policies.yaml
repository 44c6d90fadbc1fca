{{- $accounts := prepend .Values.berth.sidecarAccounts .Values.agones.serviceaccount.sdk.name }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-sidecar
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Exact
    resourceRules:
      - {apiGroups: [agones.dev], apiVersions: [v1], operations: [UPDATE], resources: [gameservers]}
  # Other writers pay for this one comparison only.
  matchConditions:
    - name: sidecars
      expression: >-
        {{ range $accounts }}request.userInfo.username.endsWith(':{{ . }}') || {{ end }}false
  validations:
    - expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':') &&
        request.name in request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([])
      reason: Forbidden
      message: a sidecar may write only the GameServer of its own pod
    # The reconciler makes pods from the spec, with more rights than a game has.
    - expression: object.spec == oldObject.spec
      reason: Forbidden
      message: a sidecar may not change its GameServer's spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-sidecar
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  policyName: berth-sidecar
  validationActions: [Deny]
---
# Whoever can create a pod can read its namespace's Secrets, so Berth's accounts are kept out of these.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-system-pods
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values:
            - kube-system
            {{- if not (has .Release.Namespace .Values.gameservers.namespaces) }}
            - {{ .Release.Namespace | quote }}
            {{- end }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [pods]}
  validations:
    - expression: >-
        !(request.userInfo.username in {{ include "berth.users" . }})
      reason: Forbidden
      message: Berth runs no game servers in a system namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-system-pods
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  policyName: berth-system-pods
  validationActions: [Deny]
---
# Other service accounts, sidecars among them, share workload-low. A flood there must not hold up allocation.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  matchingPrecedence: 1000
  priorityLevelConfiguration: {name: workload-high}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: berth-worker, namespace: {{ .Release.Namespace | quote }}}}
        - {kind: ServiceAccount, serviceAccount: {name: berth-host, namespace: {{ .Release.Namespace | quote }}}}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
