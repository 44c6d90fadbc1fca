{{/* Takes root, name, data (already in base64), and optionally namespace, type and annotations. */}}
{{- define "berth.secret" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  labels: {{- include "berth.labels" .root | nindent 4 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
type: {{ .type | default "kubernetes.io/tls" }}
data: {{ toJson .data }}
{{- end }}

{{/* A new authority and a certificate from it, as a Secret's data. Takes name and hosts. */}}
{{- define "berth.issue" }}
{{- $ips := list }}
{{- $names := list }}
{{- range .hosts }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $ips = append $ips . }}{{ else }}{{ $names = append $names . }}{{ end }}
{{- end }}
{{- $ca := genCA (printf "%s-ca" .name) 3650 }}
{{- $issued := genSignedCert .name $ips $names 3650 $ca }}
{{- dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) | toJson }}
{{- end }}

{{/* Takes root, name (also its Secret's), issuer and spec. */}}
{{- define "berth.certificate" }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- include "berth.labels" .root | nindent 4 }}
spec: {{ merge (dict "secretName" .name "issuerRef" .issuer) .spec | toJson }}
{{- end }}
