{{- $name := include "railscope.name" . }}
{{- $labels := include "railscope.labels" (list . "collector") }}
{{- $actions := .Values.kubernetes.actions | default "off" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
{{- if .Values.kubernetes.jobs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ .Release.Namespace }}
  labels: {{ $labels }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceslices], verbs: [list, watch]}
  {{- if eq $actions "enforce" }}
  - {apiGroups: [""], resources: [nodes, nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-{{ .Release.Namespace }}
  labels: {{ $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-{{ .Release.Namespace }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- else if ne $actions "off" }}
{{- fail "kubernetes.actions needs the cluster's nodes; turn kubernetes.jobs on" }}
{{- end }}
