{{- define "berth.labels" -}}
app: berth
app.kubernetes.io/name: berth
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* On what running matches depend on, so that uninstalling ends none. */}}
{{- define "berth.keep" -}}
helm.sh/resource-policy: keep
{{- end }}

{{/* A CEL list of Berth's own users. */}}
{{- define "berth.users" -}}
['system:serviceaccount:{{ .Release.Namespace }}:berth-worker', 'system:serviceaccount:{{ .Release.Namespace }}:berth-host']
{{- end }}

{{- define "berth.subjects" -}}
- {kind: ServiceAccount, name: berth-worker, namespace: {{ .Release.Namespace | quote }}}
- {kind: ServiceAccount, name: berth-host, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
