{{- if .Values.agent.enabled }}
{{- $name := print (include "railscope.name" .) "-agent" }}
{{- $labels := include "railscope.labels" (list . "agent") }}
{{- $agent := .Values.agent }}
{{- /* Kubernetes gives capabilities only to root, and only root can open the kubelet's socket. */}}
{{- $root := or $agent.optics $agent.pods $agent.hiddenVFs }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      # The container's own /sys then shows the host's NICs, so no folder of the host is needed.
      hostNetwork: true
      hostPID: {{ $agent.hiddenVFs }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $agent.nodeSelector }}
      tolerations: {{ toJson $agent.tolerations }}
      securityContext:
        runAsNonRoot: {{ not $root }}
        runAsUser: {{ ternary 0 65532 $root }}
        runAsGroup: 65532
        fsGroup: 65532
        supplementalGroups: {{ toJson $agent.lldpGroups }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{ include "railscope.image" . }}
          command: [railscope-agent]
          args:
            - --gnmi.listen-address=:{{ $agent.port }}
            - --web.listen-address=127.0.0.1:{{ $agent.webPort }}
            - --tls.cert-file=/run/railscope/tls/tls.crt
            - --tls.key-file=/run/railscope/tls/tls.key
            - --tls.client-ca-file=/run/railscope/tls/client.crt
            {{- if $agent.pods }}
            - --kubelet.socket=/run/pod-resources/kubelet.sock
            {{- end }}
            {{- range $agent.args }}
            - {{ quote . }}
            {{- end }}
          workingDir: /
          ports: [{name: gnmi, containerPort: {{ $agent.port }}}]
          livenessProbe:
            httpGet: {path: /-/healthy, host: 127.0.0.1, port: {{ $agent.webPort }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, host: 127.0.0.1, port: {{ $agent.webPort }}}
            timeoutSeconds: 5
          resources: {{ toJson $agent.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ list (ternary "NET_ADMIN" "" $agent.optics) (ternary "SYS_PTRACE" "" $agent.hiddenVFs) | compact | toJson }}
            {{- if $agent.hiddenVFs }}
            appArmorProfile: {type: Unconfined}
            {{- end }}
          volumeMounts:
            - {name: tls, mountPath: /run/railscope/tls, readOnly: true}
            {{- if $agent.pods }}
            - {name: pod-resources, mountPath: /run/pod-resources, readOnly: true}
            {{- end }}
            {{- if $agent.lldpGroups }}
            - {name: lldpcli, mountPath: /usr/bin/lldpcli, readOnly: true}
            - {name: libraries, mountPath: /usr/lib, readOnly: true}
            - {name: libraries, mountPath: /lib, readOnly: true}
            - {name: loader, mountPath: /lib64, readOnly: true}
            {{- /* lldpcli is built with one of these paths, and the image has no link from one to the other. */}}
            - {name: lldpd, mountPath: /run/lldpd.socket}
            - {name: lldpd, mountPath: /var/run/lldpd.socket}
            {{- end }}
      volumes:
        - {name: tls, secret: {secretName: {{ $name }}, defaultMode: 288}}
        {{- if $agent.pods }}
        - {name: pod-resources, hostPath: {path: {{ print $agent.kubeletDir "/pod-resources" | quote }}, type: Directory}}
        {{- end }}
        {{- if $agent.lldpGroups }}
        - {name: lldpcli, hostPath: {path: /usr/sbin/lldpcli, type: File}}
        - {name: libraries, hostPath: {path: /usr/lib, type: Directory}}
        - {name: loader, hostPath: {path: /usr/lib64}}
        - {name: lldpd, hostPath: {path: /run/lldpd.socket, type: Socket}}
        {{- end }}
{{- end }}
