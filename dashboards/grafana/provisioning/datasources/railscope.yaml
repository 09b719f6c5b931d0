# Grafana fills these in from its environment. Leave out a data source that it already has.
apiVersion: 1
datasources:
  - name: railscope live
    uid: railscope-live
    type: prometheus
    access: proxy
    url: $RAILSCOPE_PROMETHEUS_URL
    jsonData:
      timeInterval: 15s
  - name: railscope history
    uid: railscope-history
    type: grafana-postgresql-datasource
    url: $RAILSCOPE_DATABASE_ADDRESS
    user: railscope_reader
    jsonData:
      database: railscope
      sslmode: $RAILSCOPE_DATABASE_SSLMODE
      postgresVersion: 1500
    secureJsonData:
      password: $RAILSCOPE_READER_PASSWORD
