# No image is published: build deploy/Dockerfile, push it, and name it here.
image: ""
imagePullSecrets: []

database:
  # PostgreSQL or TimescaleDB. Without it there is one collector, with SQLite on its volume.
  url: ""
  # A Secret with the key `password`.
  passwordSecret: ""

secrets:
  # Make the passwords and the agents' certificates at the first install, and keep them on upgrades.
  # Where the chart is rendered without the cluster, as by Argo CD, turn this off and make the two Secrets yourself.
  create: true

collector:
  # With a database they share the targets.
  replicas: 1
  # Any keys of railscope.yaml. `targets` and `web.users` are added to the chart's; others replace the chart's.
  config: {}
  # Files beside railscope.yaml, by name, such as a cabling plan.
  files: {}
  # Secrets of your own. The configuration finds their keys at /run/railscope/secrets/NAME/KEY.
  secrets: []
  # A Secret with tls.crt, tls.key and ca.crt, valid for SERVICE.NAMESPACE.svc. Without it HTTP is plain.
  tlsSecret: ""
  # For the spool, and for SQLite.
  storage: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  nodeSelector: {}
  tolerations: []

kubernetes:
  # Take jobs from this cluster's pods.
  jobs: true
  # off, dry_run or enforce. Only enforce gets the rights to set conditions and taints.
  actions: "off"

agent:
  enabled: true
  port: 9339
  # On the host's loopback, for the probes.
  webPort: 19805
  # How collectors reach a node: at the address that Kubernetes gives, or by a name such as "{name}.example.com".
  address: "{address}"
  # Each of these three runs the agent as root, and adds what follows it.
  optics: false # NET_ADMIN
  pods: false # the kubelet's pod-resources folder
  hiddenVFs: false # the host's PID namespace, SYS_PTRACE, and no AppArmor profile. Switchdev mode does not need it
  kubeletDir: /var/lib/kubelet
  # The image has no lldpcli, so neighbours come from the switches alone. To use the host's too, give the numbers of the groups
  # that own /usr/sbin/lldpcli and /run/lldpd.socket. Restart the agent after lldpd, which makes a new socket.
  lldpGroups: []
  # More flags, such as --nic.congestion-control=dcqcn.
  args: []
  resources:
    requests: {cpu: 20m, memory: 48Mi}
    limits: {memory: 192Mi}
  # On a node without a RoCE NIC the agent reads nothing, and says so.
  nodeSelector: {}
  # A tainted node is the one most worth watching.
  tolerations: [{operator: Exists}]

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  rules: false
  # ConfigMaps for Grafana's sidecar.
  dashboards: false
  # On all three, for the selectors of your Prometheus.
  labels: {}
