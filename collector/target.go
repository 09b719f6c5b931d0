package collector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"railscope/fabric"
	"railscope/internal/site/source"
	"railscope/internal/support/access"
	"railscope/internal/support/hostlist"
	"railscope/internal/support/strictyaml"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/host"
)

// A target is an entry of the configuration's list and, once its name is expanded, one source of one device.
type target struct {
	Name    string        `yaml:"name"`
	Address string        `yaml:"address"`
	Source  string        `yaml:"source"`
	Profile string        `yaml:"profile"`
	Access  access.Config `yaml:",inline"`
	Proxy   access.Proxy  `yaml:"proxy"`
	// Fingerprints pins the certificates of the entry's devices, by name.
	Fingerprints map[string]string `yaml:"fingerprints"`

	// In place of Name.
	FileSD        []string `yaml:"file_sd"`
	FromScheduler bool     `yaml:"from_scheduler"`

	Interval          time.Duration     `yaml:"interval"`
	Timeout           time.Duration     `yaml:"timeout"`
	Role              fabric.Role       `yaml:"role"`
	Release           string            `yaml:"release"`
	Queues            profile.Queues    `yaml:"queues"`
	SuppressRedundant bool              `yaml:"suppress_redundant"`
	Gzip              bool              `yaml:"gzip"`
	MaxFailedLogins   int               `yaml:"max_failed_logins"`
	DialOut           bool              `yaml:"dial_out"`
	Local             host.Config       `yaml:"local"`
	RDMAPorts         map[string]string `yaml:"rdma_ports"`

	// streamed says that another source carries this switch's fast counters.
	streamed bool
}

var roleNames = []fabric.Role{"", fabric.Host, fabric.Leaf, fabric.Spine, fabric.Core}

// A targetKey is unique among targets.
type targetKey struct{ name, source string }

func (t target) key() targetKey { return targetKey{t.Name, t.Source} }

func (t target) declared() source.Source { return source.Named(t.Source) }

// transport is the source's, unless the device dials out.
func (t target) transport() source.Transport {
	if t.DialOut && slices.Contains(t.declared().Keys, "dial_out") {
		return source.DeviceDials
	}
	return t.declared().Transport
}

func (t target) discovered() bool { return len(t.FileSD) > 0 || t.FromScheduler }

func (t target) validate(profiles *profile.Set) error {
	sourceNames := source.Names(func(source.Source) bool { return true })
	switch {
	case !slices.Contains(sourceNames, t.Source):
		return fmt.Errorf("source %q is unknown; the nearest is %q, of %s", t.Source, strictyaml.Nearest(t.Source, sourceNames), strings.Join(sourceNames, ", "))
	case t.Name == "" && !t.discovered():
		return errors.New("it has no name; add name, file_sd or from_scheduler")
	case t.Name != "" && t.discovered():
		return errors.New("it has a name beside file_sd or from_scheduler; make them two targets")
	case !slices.Contains(roleNames, t.Role):
		return fmt.Errorf("role %q is unknown; use host, leaf, spine or core", t.Role)
	case t.Interval < 0 || t.Timeout < 0:
		return errors.New("interval and timeout cannot be negative; leave them out for the defaults")
	}
	_, err := profiles.Select(t.Source, t.Profile)
	return cmp.Or(err, validateQueues(t.Queues), t.validateAccess())
}

func (t target) validateAccess() error {
	connects := t.transport() == source.CollectorDials
	switch {
	case t.Proxy != access.Proxy{} && !connects:
		return errors.New("proxy has no effect where the collector does not connect to the device; remove it")
	case len(t.Fingerprints) > 0 && (!t.declared().CanMove() || t.Access.Plaintext):
		return errors.New("fingerprints has no effect without a TLS connection to the device; remove it, or plaintext: true")
	case len(t.Fingerprints) > 0 && t.Access.TLS.InsecureSkipVerify:
		return errors.New("fingerprints and tls.insecure_skip_verify are both set, so a misspelt name would be trusted unchecked; keep one")
	}
	for _, name := range slices.Sorted(maps.Keys(t.Fingerprints)) {
		_, err := access.ParseFingerprint(t.Fingerprints[name])
		if err != nil {
			return fmt.Errorf("fingerprints: that of %.60s %w", name, err)
		}
	}
	return t.Proxy.Validate()
}

// named is the target for one device. found is the address that discovery gave for it, if any.
func (t target) named(name, found string) target {
	t.Name, t.FileSD, t.FromScheduler = name, nil, false
	t.Address = strings.NewReplacer("{name}", name, "{address}", cmp.Or(found, name)).Replace(cmp.Or(t.Address, "{address}"))
	pin, pinned := t.Fingerprints[strings.ToLower(name)]
	if pinned {
		t.Access.TLS.Fingerprint, t.Access.TLS.CAFile = pin, ""
	}
	t.Fingerprints = nil // so that a change to another device's does not restart this one
	return t
}

func (t target) withDefaults() target {
	t.Access.Proxy = t.Proxy
	pins := make(map[string]string, len(t.Fingerprints))
	for _, name := range slices.Sorted(maps.Keys(t.Fingerprints)) {
		pins[strings.ToLower(name)] = t.Fingerprints[name]
	}
	t.Fingerprints = pins
	t.Role = fabric.Role(strings.ToLower(string(t.Role)))
	t.Source = strings.ToLower(cmp.Or(t.Source, source.GNMI))
	if t.transport() == source.SameMachine && t.Name == "" {
		t.Name, _ = os.Hostname() // without one, validation asks for a name
	}
	return t
}

// listedTargets expands the names that the configuration itself lists.
func (c Config) listedTargets() ([]target, error) {
	var targets []target
	seen := map[targetKey]bool{}
	for i, entry := range c.Targets {
		entry = entry.withDefaults()
		names, err := hostlist.Expand(entry.Name)
		if err == nil {
			err = entry.validate(c.profiles)
		}
		if err == nil && len(names) > 1 && entry.Address != "" && !strings.Contains(entry.Address, "{name}") {
			err = errors.New("its devices would all have one address; put {name} in it")
		}
		if err != nil {
			return nil, fmt.Errorf("target %d (%.60s): %w", i+1, entry.Name, err)
		}
		for _, name := range names {
			key := targetKey{strings.ToLower(name), entry.Source}
			if seen[key] {
				return nil, fmt.Errorf("target %s is listed twice with source %s; remove one", name, entry.Source)
			}
			seen[key], targets = true, append(targets, entry.named(name, ""))
		}
		if len(targets) > hostlist.MaxNames {
			return nil, fmt.Errorf("there are more than %d targets; narrow the ranges in their names", hostlist.MaxNames)
		}
	}
	return pairSources(targets), nil
}

// pairSources gives the sources of one device one spelling of its name, and tells a polled one what is streamed.
func pairSources(targets []target) []target {
	spelling, streamed := map[string]string{}, map[string]bool{}
	for i, t := range targets {
		folded := strings.ToLower(t.Name)
		spelling[folded] = cmp.Or(spelling[folded], t.Name)
		targets[i].Name = spelling[folded]
		streamed[spelling[folded]] = streamed[spelling[folded]] || !t.declared().IsPolled()
	}
	for i, t := range targets {
		targets[i].streamed = t.declared().IsPolled() && streamed[t.Name]
	}
	return targets
}

func (t target) feedConfig() normalize.FeedConfig {
	return normalize.FeedConfig{
		Device: t.Name, Source: t.Source, Profile: t.Profile, Interval: cmp.Or(t.Interval, t.declared().PollInterval),
		Role: t.Role, Release: t.Release, Queues: t.Queues,
	}
}
