apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "railscope.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "railscope.labels" (list . "collector") }}
data:
  {{- merge (dict "railscope.yaml" (include "railscope.config" .)) .Values.collector.files | toYaml | nindent 2 }}
