{{/* Short enough for a StatefulSet's labels, which add to it. */}}
{{- define "railscope.name" -}}
{{ ternary .Release.Name (print .Release.Name "-railscope") (contains "railscope" .Release.Name) | trunc 42 | trimSuffix "-" }}
{{- end }}

{{- define "railscope.host" -}}
{{ include "railscope.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "railscope.scheme" -}}
{{ if .Values.collector.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "railscope.labels" -}}
{{ dict "app.kubernetes.io/name" "railscope" "app.kubernetes.io/instance" (first .).Release.Name "app.kubernetes.io/component" (last .) | toJson }}
{{- end }}

{{- define "railscope.monitoringLabels" -}}
{{ merge (include "railscope.labels" (list . "monitoring") | fromJson) .Values.monitoring.labels | toJson }}
{{- end }}

{{- define "railscope.image" -}}
{{ required "set image to one that you built from deploy/Dockerfile" .Values.image | quote }}
{{- end }}
