# Put your switches under targets. Files beside this one, such as a CA or a cabling plan, go by their names.
targets:
  - name: leaf[01-08]
    address: "{name}.mgmt.example.com:9339"
    username: telemetry
    password_env: SWITCH_PASSWORD
    #tls: {ca_file: ca.pem}

listen: 0.0.0.0:19804
data_dir: /var/lib/railscope/data
web:
  users:
    - {name: read, password_env: RAILSCOPE_WEB_PASSWORD, can: [read]}
  external_url: http://127.0.0.1:19804
store:
  url: postgres://railscope@timescaledb:5432/railscope?sslmode=disable
