global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    railscope_url: http://127.0.0.1:19804 # where alerts link to

rule_files: [/etc/prometheus/rules/*.rules.yml]

alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]

scrape_configs:
  - job_name: railscope
    basic_auth: {username: read, password_file: /etc/prometheus/read-password}
    static_configs: [{targets: ["railscope:19804"]}]
