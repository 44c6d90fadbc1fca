{{- $external := .Values.berth.external }}
{{- $ca := $external.ca | b64enc }}
{{- $others := printf "!(request.userInfo.username in %s)" (include "berth.users" .) }}

{{- define "berth.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Fail
matchPolicy: Exact
clientConfig:
  {{- with .root.Values.berth.external.webhookUrl }}
  url: {{ printf "%s%s" (trimSuffix "/" .) $.path | quote }}
  {{- else }}
  service: {name: berth-extensions, namespace: {{ .root.Release.Namespace | quote }}, path: {{ .path }}}
  {{- end }}
  {{- with .ca }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
{{- if .Values.agones.registerWebhooks }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: berth
  labels: {{- include "berth.labels" . | nindent 4 }}
webhooks:
  - name: defaults.berth.agones.dev
    {{- include "berth.webhook" (dict "root" . "ca" $ca "path" "/mutate") | nindent 4 }}
    rules:
      - {apiGroups: [agones.dev], apiVersions: [v1], operations: [CREATE], resources: [gameservers, fleets]}
      - {apiGroups: [autoscaling.agones.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [fleetautoscalers]}
    matchConditions:
      - {name: others, expression: {{ $others | quote }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth
  labels: {{- include "berth.labels" . | nindent 4 }}
webhooks:
  - name: validation.berth.agones.dev
    {{- include "berth.webhook" (dict "root" . "ca" $ca "path" "/validate") | nindent 4 }}
    rules:
      - {apiGroups: [agones.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gameservers, gameserversets, fleets]}
      - {apiGroups: [autoscaling.agones.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [fleetautoscalers]}
    # A running server's writes never wait on the webhook, nor fail with it.
    matchConditions:
      - name: others-changing-a-spec
        expression: >-
          {{ $others }} && (request.operation == 'CREATE' || (request.resource.resource == 'gameservers'
          ? object.?spec.?template != oldObject.?spec.?template : object.?spec != oldObject.?spec))
{{- end }}
{{- if $external.apiPort }}
---
apiVersion: v1
kind: Service
metadata:
  name: berth-extensions
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  type: ExternalName
  externalName: {{ $external.apiHost | quote }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.allocation.agones.dev
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  group: allocation.agones.dev
  version: v1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service: {name: berth-extensions, namespace: {{ .Release.Namespace | quote }}, port: {{ $external.apiPort | default 443 }}}
  {{- with $ca }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
