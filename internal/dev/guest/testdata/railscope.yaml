listen: 127.0.0.1:19804
data_dir: /var/lib/railscope
targets:
  - name: gpu01
    address: 127.0.0.1:9339
    source: agent
    tls: {insecure_skip_verify: true}
health:
  recover_after: 5s
