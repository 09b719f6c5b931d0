package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"railscope/fabric"
	"railscope/internal/analysis/audit"
	"railscope/internal/site/topology"
	"railscope/internal/support/hostlist"
	"railscope/internal/support/report"
)

const (
	planFile     = "cabling.csv"
	passwordFile = "railscope.password"
)

func (o Options) beside(name string) string { return filepath.Join(filepath.Dir(o.ConfigFile), name) }

func taken(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (o Options) refuseOverwrite() error {
	for _, path := range []string{o.ConfigFile, o.beside(passwordFile)} {
		if taken(path) {
			return fmt.Errorf("%s exists, and nothing is overwritten; move it away, or write elsewhere with --config FOLDER/railscope.yaml", path)
		}
	}
	return nil
}

func (o Options) write(endpoints []*endpoint, password string) error {
	site := survey(endpoints)
	plan, cables, err := planCSV(site)
	if err != nil {
		return err
	}
	config := "# Written by `railscope init`. Try it with `railscope check`, and start with `railscope run`.\n"
	files := []file{{o.beside(passwordFile), password + "\n", 0o600}}
	switch {
	case taken(o.beside(planFile)):
		o.Say("%s exists, so no draft is written. To use it, uncomment the plan in the configuration.", o.beside(planFile))
		config += "# topology:\n#   plan: " + planFile + "\n"
	case cables == 0:
		o.Say("No switch reports LLDP neighbours, so there is no draft plan.")
	default:
		o.Say("The draft plan has %d cables. It shows what is cabled, mistakes included: correct it against your design.", cables)
		config += "topology:\n  plan: " + planFile + " # a draft from LLDP: correct it against your design\n"
		files = append(files, file{o.beside(planFile), plan, 0o644})
	}
	files = append(files, file{o.ConfigFile, config + o.targetsYAML(endpoints) + o.suggestions(site, endpoints), 0o644})
	err = createAll(files)
	if err != nil {
		return err
	}
	for _, f := range files {
		o.Say("Wrote %s", f.path)
	}
	return nil
}

func (o Options) targetsYAML(endpoints []*endpoint) string {
	text := "targets:\n"
	for _, e := range endpoints {
		text += fmt.Sprintf("  - name: %q\n    address: %q\n    source: %s\n", e.name, e.address, e.source)
		if o.Username != "" {
			text += fmt.Sprintf("    username: %q\n    password_file: %s\n", o.Username, passwordFile)
		}
		switch {
		case o.Plaintext:
			text += "    plaintext: true\n"
		case e.fingerprint != "":
			text += fmt.Sprintf("    tls: {fingerprint: %q}\n", e.fingerprint)
		case o.CAFile != "":
			text += fmt.Sprintf("    tls: {ca_file: %q}\n", o.CAFile)
		}
	}
	return text
}

// suggestions are the neighbours that are not read yet, as targets to uncomment.
func (o Options) suggestions(site *fabric.Topology, endpoints []*endpoint) (text string) {
	var switches, hosts []string
	for _, name := range site.Devices() {
		ports := site.Device(name)
		switch {
		case slices.ContainsFunc(endpoints, func(e *endpoint) bool { return e.name == name }) || !hostName.MatchString(name):
		case !slices.ContainsFunc(ports, func(p fabric.Port) bool { return audit.IsFrontPanel(p.Peer.Port) }):
		case ports[0].Role == fabric.Host:
			hosts = append(hosts, name)
		default:
			switches = append(switches, name)
		}
	}
	if switches != nil {
		text += fmt.Sprintf("  # Switches that LLDP shows. Each needs its address, and its CA or fingerprint; `railscope check` shows the fingerprints.\n"+
			"  # - {name: %q, source: %s, username: %q, password_file: %s}\n", hostlist.Compress(switches), endpoints[0].source, o.Username, passwordFile)
	}
	if hosts != nil {
		text += fmt.Sprintf("  # Servers that LLDP shows, once they run railscope-agent.\n  # - {name: %q, source: agent}\n", hostlist.Compress(hosts))
	}
	return text
}

// survey works the topology out as the collector will.
func survey(endpoints []*endpoint) *fabric.Topology {
	var in topology.Input
	var facts []fabric.Fact
	for _, e := range endpoints {
		i := slices.IndexFunc(in.Devices, func(d topology.Device) bool { return d.Name == e.name })
		if i < 0 {
			i, in.Devices = len(in.Devices), append(in.Devices, topology.Device{Name: e.name, Role: fabric.UnknownRole})
		}
		for _, fact := range e.probe.Facts {
			fact.Device = e.name
			if fact.Port != "" {
				in.Devices[i].Ports = append(in.Devices[i].Ports, topology.Port{Name: fact.Port, Measured: true})
			}
			facts = append(facts, fact)
		}
	}
	in.Facts = fabric.NewFacts(facts)
	return topology.Build(in).Topology
}

// planCSV lists each cable of the switches' data ports once.
func planCSV(site *fabric.Topology) (text string, cables int, err error) {
	var csv strings.Builder
	out := report.New(&csv, report.CSV, "device", "port", "peer_device", "peer_port", "rail", "plane")
	for _, p := range site.Ports() {
		far := site.Port(p.Peer)
		if far == nil || !p.Measured || far.Measured && far.Compare(p.PortID) < 0 || !audit.IsFrontPanel(p.Port) {
			continue
		}
		out.Row(p.Device, p.Port, far.Device, far.Port, p.Rail, p.Plane)
		cables++
	}
	err = out.Close()
	return csv.String(), cables, err
}

type file struct {
	path, text string
	mode       fs.FileMode
}

// createAll writes all of the files or none, and never over another.
func createAll(files []file) error {
	if len(files) == 0 {
		return nil
	}
	f := files[0]
	err := os.MkdirAll(filepath.Dir(f.path), 0o755)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.text)
	err = errors.Join(err, out.Close())
	if err == nil {
		err = createAll(files[1:])
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.path))
	}
	return nil
}
