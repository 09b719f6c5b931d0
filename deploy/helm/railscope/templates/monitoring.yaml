{{- $name := include "railscope.name" . }}
{{- $labels := include "railscope.monitoringLabels" . }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ include "railscope.labels" (list . "collector") }}
  endpoints:
    - port: web
      interval: 15s
      scheme: {{ include "railscope.scheme" . }}
      authorization:
        credentials: {name: {{ $name }}, key: read}
      {{- with .Values.collector.tlsSecret }}
      tlsConfig:
        serverName: {{ include "railscope.host" $ }}
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
      {{- end }}
{{- end }}
{{- if .Values.monitoring.rules }}
{{- $groups := list }}
{{- range .Files.Glob "rules/*.rules.yml" }}
{{- $groups = concat $groups (toString . | fromYaml).groups }}
{{- end }}
{{- if not $groups }}{{ fail "the chart's rules are a link into the checkout; install from a whole checkout, or from `helm package`" }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
{{- range $path, $json := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (fromJson $labels) (dict "grafana_dashboard" "1") | toJson }}
data:
  railscope-{{ base $path }}: {{ toString $json | toJson }}
{{- else }}
{{- fail "the chart's dashboards are a link into the checkout; install from a whole checkout, or from `helm package`" }}
{{- end }}
{{- end }}
