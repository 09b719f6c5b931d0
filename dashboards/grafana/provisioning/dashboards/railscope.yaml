apiVersion: 1
providers:
  - name: railscope
    folder: railscope
    type: file
    options:
      path: /var/lib/grafana/dashboards/railscope
