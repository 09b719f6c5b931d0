# The simulated pod. Its data is made up and its port is published on loopback, so it asks for no password.
listen: 0.0.0.0:19804
data_dir: /var/lib/railscope/data
web:
  allow_unauthenticated: true
  external_url: http://127.0.0.1:19804
store:
  url: postgres://railscope@timescaledb:5432/railscope?sslmode=disable
