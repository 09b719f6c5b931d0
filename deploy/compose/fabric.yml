# Points the stack at the targets in deploy/compose/fabric/railscope.yaml:
#
#   docker compose -f docker-compose.yml -f deploy/compose/fabric.yml up --build
#
# Its own name gives it its own volumes, so simulated and real history never meet.
name: railscope

services:
  railscope:
    command: [run, --config, /etc/railscope/railscope.yaml]
    environment:
      PGPASSWORD: ${RAILSCOPE_DB_PASSWORD:?choose a password for the database's owner}
      RAILSCOPE_WEB_PASSWORD: ${RAILSCOPE_WEB_PASSWORD:?choose a password for the web page and Grafana}
      SWITCH_PASSWORD: ${SWITCH_PASSWORD:-}
    volumes:
      - ./deploy/compose/fabric:/etc/railscope:ro

  grafana:
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "false"
