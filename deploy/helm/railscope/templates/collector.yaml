{{- $name := include "railscope.name" . }}
{{- $labels := include "railscope.labels" (list . "collector") }}
{{- $scheme := include "railscope.scheme" . }}
{{- $secrets := dict "credentials" $name }}
{{- with .Values.database.passwordSecret }}{{ $_ := set $secrets "database" . }}{{ end }}
{{- with .Values.collector.tlsSecret }}{{ $_ := set $secrets "tls" . }}{{ end }}
{{- range .Values.collector.secrets }}{{ $_ := set $secrets (print "secrets/" .) . }}{{ end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  replicas: {{ .Values.collector.replicas }}
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ .Values.kubernetes.jobs }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.collector.nodeSelector }}
      tolerations: {{ toJson .Values.collector.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ $labels }}
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: railscope
          image: {{ include "railscope.image" . }}
          args: [run, --config, /etc/railscope/railscope.yaml]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: RAILSCOPE_SHARD_URL
              value: {{ $scheme }}://$(POD_NAME).{{ $name }}-peers.{{ .Release.Namespace }}.svc:19804
          ports: [{name: web, containerPort: 19804}]
          startupProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ upper $scheme }}}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ upper $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: web, scheme: {{ upper $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson .Values.collector.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/railscope}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/railscope, readOnly: true}
            {{- range $folder, $_ := $secrets }}
            - {name: secret-{{ sha1sum $folder | trunc 8 }}, mountPath: /run/railscope/{{ $folder }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: {{ $name }}}}
        {{- range $folder, $secret := $secrets }}
        - {name: secret-{{ sha1sum $folder | trunc 8 }}, secret: {secretName: {{ quote $secret }}, defaultMode: 288}}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.collector.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.collector.storage }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  selector: {{ $labels }}
  ports: [{name: web, port: 19804, targetPort: web}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-peers
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "railscope.labels" (list . "peers") }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ $labels }}
  ports: [{name: web, port: 19804, targetPort: web}]
{{- if gt (int .Values.collector.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ $labels }}
{{- end }}
