{{/* The chart's part of railscope.yaml. */}}
{{- define "railscope.ownConfig" -}}
listen: ":19804"
data_dir: /var/lib/railscope/data
web:
  users:
    - {name: read, password_file: /run/railscope/credentials/read, can: [read]}
    - {name: send, password_file: /run/railscope/credentials/send, can: [send]}
    - {name: admin, password_file: /run/railscope/credentials/admin, can: [read, admin]}
  {{- if .Values.collector.tlsSecret }}
  tls: {cert_file: /run/railscope/tls/tls.crt, key_file: /run/railscope/tls/tls.key}
  {{- end }}
{{- with .Values.database.url }}
store:
  url: {{ quote . }}
  {{- if $.Values.database.passwordSecret }}
  password_file: /run/railscope/database/password
  {{- end }}
{{- /* Also for one replica, so that a second never starts beside one that takes no leases. */}}
shards:
  enabled: true
  username: read
  password_file: /run/railscope/credentials/read
  {{- if $.Values.collector.tlsSecret }}
  tls: {ca_file: /run/railscope/tls/ca.crt, server_name: {{ include "railscope.host" $ }}}
  {{- end }}
{{- end }}
{{- if .Values.kubernetes.jobs }}
jobs:
  kubernetes: {}
health:
  actions: {mode: {{ .Values.kubernetes.actions | default "off" | quote }}}
{{- end }}
targets:
  {{- if and .Values.agent.enabled .Values.kubernetes.jobs }}
  - from_scheduler: true
    source: agent
    address: "{{ .Values.agent.address }}:{{ .Values.agent.port }}"
    tls: {ca_file: /run/railscope/credentials/agent.crt, server_name: railscope-agent, cert_file: /run/railscope/credentials/client.crt, key_file: /run/railscope/credentials/client.key}
  {{- end }}
{{- end }}

{{- define "railscope.config" -}}
{{- $own := include "railscope.ownConfig" . | fromYaml }}
{{- $given := deepCopy .Values.collector.config }}
{{- $targets := concat ($given.targets | default list) ($own.targets | default list) }}
{{- $users := concat $own.web.users (($given.web).users | default list) }}
{{- $config := mergeOverwrite $own $given (dict "targets" $targets "web" (dict "users" $users)) }}
{{- if and (gt (int .Values.collector.replicas) 1) (not ($config.shards).enabled) }}
{{- fail "several collectors share their targets through a database; set database.url and leave shards on, or set collector.replicas to 1" }}
{{- end }}
{{- if regexMatch "^[^/]*//[^/@]*:[^/]*@|[?&]password=" (($config.store).url | default "") }}
{{- fail "the database's URL holds a password, which would land in a ConfigMap; put it in database.passwordSecret" }}
{{- end }}
{{- toYaml $config }}
{{- end }}
