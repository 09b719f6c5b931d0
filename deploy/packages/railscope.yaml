# After a change:
#   sudo -u railscope railscope check --config /etc/railscope/railscope.yaml
#   sudo systemctl reload-or-restart railscope
# Secrets go in files beside this one, with group railscope and mode 0640.

listen: 127.0.0.1:19804 # beyond loopback it needs web.users
data_dir: /var/lib/railscope

#targets:
#  - name: leaf[01-08]
#    address: "{name}.mgmt.example.com:9339"
#    username: telemetry
#    password_file: switch-password
#    tls: {ca_file: ca.pem}

#store:
#  url: postgres://railscope@db.example.com/railscope?sslmode=verify-full
#  password_file: db-password
