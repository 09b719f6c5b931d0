package audit

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// maxSeriesPerKind bounds railscope_audit_finding, in a way that lets no flood of one kind hide another.
const maxSeriesPerKind = 100

var (
	findingDesc = prometheus.NewDesc("railscope_audit_finding", "1 for each audit finding that is not waived, up to 100 of a kind.",
		[]string{"kind", "severity", "device", "port", "peer_device", "peer_port", "owner"}, nil)
	findingsDesc = prometheus.NewDesc("railscope_audit_findings", "Audit findings that are not waived.", []string{"kind", "severity"}, nil)
)

// Describe is for prometheus.Collector.
func (m *Monitor) Describe(descs chan<- *prometheus.Desc) {
	descs <- findingDesc
	descs <- findingsDesc
}

// Collect is for prometheus.Collector. It gives nothing before the first audit, since zero would mean a clean one.
func (m *Monitor) Collect(metrics chan<- prometheus.Metric) {
	report := m.Latest()
	if report.Time == 0 {
		return
	}
	counts, series, sent := map[[2]string]float64{}, map[Kind]int{}, map[[7]string]bool{}
	for _, f := range report.Findings {
		if f.Waived {
			continue
		}
		counts[[2]string{string(f.Kind), string(f.Severity)}]++
		if series[f.Kind] == maxSeriesPerKind {
			continue
		}
		labels := [7]string{string(f.Kind), string(f.Severity), f.Device, f.Port, f.PeerDevice, f.PeerPort, f.Owner}
		for i := range labels {
			labels[i] = strings.ToValidUTF8(labels[i], "\uFFFD")
		}
		if !sent[labels] { // several settings of one port share a series
			sent[labels] = true
			series[f.Kind]++
			metrics <- prometheus.MustNewConstMetric(findingDesc, prometheus.GaugeValue, 1, labels[:]...)
		}
	}
	for _, kind := range Kinds() {
		for _, severity := range []Severity{Critical, Warning} {
			labels := [2]string{string(kind), string(severity)}
			metrics <- prometheus.MustNewConstMetric(findingsDesc, prometheus.GaugeValue, counts[labels], labels[:]...)
		}
	}
}
