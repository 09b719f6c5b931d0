// Package dashboards holds what a site installs beside railscope: Grafana dashboards, Prometheus
// rules, Alertmanager routes and saved SQL. Its tests keep the rules, their cases and the runbooks in step.
package dashboards
