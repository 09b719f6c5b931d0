{{- if .Values.secrets.create }}
{{- $name := include "railscope.name" . }}
{{- $collector := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $agent := (lookup "v1" "Secret" .Release.Namespace (print $name "-agent")).data | default dict }}
{{- range list "read" "send" "admin" }}
{{- $_ := set $collector . (get $collector . | default (randAlphaNum 32 | b64enc)) }}
{{- end }}
{{- /* Each side trusts only the other's certificate, so a node's key reads no other node. */}}
{{- if not (and (get $collector "client.key") (get $agent "tls.key")) }}
{{- $server := genSelfSignedCert "railscope-agent" nil (list "railscope-agent") 3650 }}
{{- $client := genSelfSignedCert "railscope" nil nil 3650 }}
{{- $collector = merge (dict "client.crt" (b64enc $client.Cert) "client.key" (b64enc $client.Key) "agent.crt" (b64enc $server.Cert)) $collector }}
{{- $agent = dict "tls.crt" (b64enc $server.Cert) "tls.key" (b64enc $server.Key) "client.crt" (b64enc $client.Cert) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "railscope.labels" (list . "collector") }}
data: {{ toJson $collector }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "railscope.labels" (list . "agent") }}
data: {{ toJson $agent }}
{{- end }}
