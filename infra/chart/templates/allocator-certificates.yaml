{{- /* What is already in the cluster is kept, so neither an upgrade nor a move from Agones locks a matchmaker out. */}}
{{- $options := .Values.agones.allocator }}
{{- if not (or $options.disableSecretCreation .Values.berth.external.webhookUrl) }}
{{- $namespace := .Release.Namespace }}
{{- $service := printf "%s.%s.svc" $options.service.name $namespace }}
{{- $public := append .Values.berth.allocatorHosts $options.service.loadBalancerIP | compact }}

{{- if .Values.berth.certManager.allocatorIssuer }}
{{- $names := required "berth.certManager.allocatorIssuer needs berth.allocatorHosts" (first .Values.berth.allocatorHosts) }}
{{- include "berth.certificate" (dict "root" . "name" "allocator-tls" "issuer" .Values.berth.certManager.allocatorIssuer "spec" (dict "dnsNames" .Values.berth.allocatorHosts)) }}
{{- else }}
{{- $held := lookup "v1" "Secret" $namespace "allocator-tls" }}
{{- $heldCa := lookup "v1" "Secret" $namespace "allocator-tls-ca" }}
{{- $hosts := join "," $public }}
{{- $server := dict }}
{{- if not $options.generateTLS }}
{{- $given := required "agones.allocator.generateTLS=false needs tlsCert and tlsKey, or disableSecretCreation" $options.tlsCert | b64enc }}
{{- $server = dict "tls.crt" $given "tls.key" (required "agones.allocator.tlsCert needs tlsKey" $options.tlsKey | b64enc) "ca.crt" $given }}
{{- else if and $held $heldCa (eq $hosts (dig "metadata" "annotations" "berth/hosts" $hosts $held)) }}
{{- $server = merge (dict "ca.crt" (index $heldCa.data "tls-ca.crt")) $held.data }}
{{- else }}
{{- $server = include "berth.issue" (dict "name" $options.service.name "hosts" (concat $public (list $service (printf "%s.cluster.local" $service)))) | fromJson }}
{{- end }}
{{- include "berth.secret" (dict "root" . "name" "allocator-tls" "data" (pick $server "tls.crt" "tls.key") "annotations" (dict "berth/hosts" $hosts)) }}
{{- include "berth.secret" (dict "root" . "name" "allocator-tls-ca" "type" "Opaque" "data" (dict "tls-ca.crt" (get $server "ca.crt"))) }}
{{- end }}

{{- $trusted := dict }}
{{- range $file, $pem := $options.clientCAs }}{{ $_ := set $trusted $file (b64enc $pem) }}{{ end }}
{{- if $options.generateClientTLS }}
{{- $client := dict }}
{{- range .Values.gameservers.namespaces }}
{{- $client = $client | default (lookup "v1" "Secret" . "allocator-client.default").data }}
{{- end }}
{{- if not $client }}
{{- $made := genSelfSignedCert "allocator-client" nil nil 3650 }}
{{- $client = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
{{- $_ := set $trusted "allocator-client.default.crt" (get $client "tls.crt") }}
{{- range .Values.gameservers.namespaces }}
{{- include "berth.secret" (dict "root" $ "name" "allocator-client.default" "namespace" . "data" (pick $client "tls.crt" "tls.key")) }}
{{- end }}
{{- end }}
{{- include "berth.secret" (dict "root" . "name" "allocator-client-ca" "type" "Opaque" "data" $trusted) }}
{{- end }}
