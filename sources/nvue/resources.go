package nvue

import (
	"context"
	"reflect"
	"strconv"
	"time"
)

const (
	roceCounters = "/qos/roce/counters"
	roceStatus   = "/qos/roce/status"
	bgpNeighbors = "/vrf/default/router/bgp/neighbor"

	routingPeriod  = 30 * time.Second
	healthPeriod   = time.Minute
	settingsPeriod = 2 * time.Minute
	// Reading modules often has crashed switchd on some releases.
	seldomPeriod = 10 * time.Minute
)

// resources lists what to poll, given the ports and what the switch has lacked so far.
func (p *Poller) resources() []resource {
	all := []resource{
		{"system", []string{"/system"}, healthPeriod, p.useSystem},
		{"QoS settings", []string{"/qos/roce"}, settingsPeriod, p.snapshot(nil)},
		{"adaptive routing", []string{"/router/adaptive-routing?rev=applied"}, settingsPeriod, p.useAdaptiveRouting},
		{"BGP", []string{bgpNeighbors + "?view=detail", bgpNeighbors}, routingPeriod, p.snapshot(tidyNeighbors)},
		{"platform", []string{"/platform"}, seldomPeriod, nil},
		{"firmware", []string{"/platform/firmware"}, seldomPeriod, p.snapshot(nil)},
		{"transceivers", []string{"/platform/transceiver?view=detail", "/platform/transceiver"}, seldomPeriod, p.snapshot(tidyModules)},
		{"saved config", []string{"/?rev=applied&filled=false"}, seldomPeriod, p.useApplied},
	}
	// One view has all ports at once. Where a release lacks it, each port is asked.
	statusView := resource{"port QoS settings", []string{"/interface?view=qos-roce-status"}, settingsPeriod, p.view(roceStatus, "pfc", "pfc-priority")}
	countersView := resource{"RoCE counters", []string{"/interface?view=qos-roce-counters"}, 0, p.view(roceCounters, "rx-stats", "rx-roce-stats", "no-buffer-discard")}
	if all = append(all, statusView); !p.cfg.Streamed {
		all = append(all, countersView)
	}
	for _, name := range p.portNames() {
		all = append(all, p.portResources(name, p.request(statusView).misses > 0, p.request(countersView).misses > 0)...)
	}
	return all
}

func (p *Poller) portResources(name string, needsStatus, needsCounters bool) (all []resource) {
	port, base := p.ports[name], "/interface/"+name
	add := func(wanted bool, r resource) {
		if wanted {
			all = append(all, r)
		}
	}
	counters := resource{part: "port counters", urls: []string{base + "/counters"}}
	if port.shut {
		counters.period = healthPeriod
	}
	add(!p.cfg.Streamed, counters)
	add(port.up && needsCounters, resource{part: "RoCE counters", urls: []string{base + roceCounters}})
	add(port.up, resource{part: "PFC watchdog", urls: []string{base + "/qos/pfc-watchdog/status"}, period: healthPeriod})
	add(port.up && !p.cfg.Streamed, resource{part: "PHY health", urls: []string{base + "/link/phy/health", base + "/link/phy-detail"}, period: healthPeriod})
	add(port.up && needsStatus, resource{"port QoS settings", []string{base + roceStatus}, seldomPeriod, p.snapshot(nil)})
	add(port.up && p.adaptive, resource{"port adaptive routing", []string{base + "/router/adaptive-routing?rev=applied"}, seldomPeriod, p.snapshot(nil)})
	return all
}

// snapshot writes a response that lists everything there is, so that what it leaves out is forgotten.
func (p *Poller) snapshot(tidy func(tree)) func(context.Context, string, tree) error {
	return func(_ context.Context, path string, t tree) error {
		if tidy != nil {
			tidy(t)
		}
		p.out.write(path, t)
		p.out.sink.Prune(pathOf(path))
		return nil
	}
}

// view writes one resource of every port, provided that the view is whole enough to have the leaf named.
func (p *Poller) view(resource string, leaf ...string) func(context.Context, string, tree) error {
	return func(ctx context.Context, _ string, listing tree) error {
		parts, whole := map[string]tree{}, false
		for name := range p.ports {
			parts[name] = at(listing, name)
			for _, key := range pathOf(resource) {
				parts[name] = at(parts[name], key.Name)
			}
			whole = whole || textAt(parts[name], leaf...) != ""
		}
		if !whole {
			return errNoData
		}
		for _, name := range p.portNames() {
			if path := "/interface/" + name + resource; resource == roceStatus {
				_ = p.snapshot(nil)(ctx, path, parts[name]) // it cannot fail
			} else {
				p.out.write(path, parts[name])
			}
		}
		return nil
	}
}

func (p *Poller) useSystem(_ context.Context, path string, system tree) error {
	if boot, ok := bootTime(system, p.client.now()); ok {
		if boot.Sub(p.boot).Abs() > time.Minute { // less is the two clocks being read a moment apart
			p.boot = boot
		}
		setBootTime(system, p.boot)
	}
	tidySystem(system)
	p.out.write(path, system)
	return nil
}

func (p *Poller) useAdaptiveRouting(ctx context.Context, path string, t tree) error {
	on := textAt(t, "state") == "enabled" || textAt(t, "enable") == "on"
	if p.adaptive && !on {
		for name := range p.ports {
			p.out.sink.Delete(pathOf("/interface/" + name + path))
			delete(p.requests, "/interface/"+name+path+"?rev=applied")
		}
	}
	p.adaptive = on
	return p.snapshot(nil)(ctx, path, t)
}

// useApplied compares the applied config with the one saved for the next start.
// Both can hold secrets, so only the result leaves this function.
func (p *Poller) useApplied(ctx context.Context, _ string, applied tree) error {
	if applied == nil {
		return nil
	}
	startup, err := p.client.get(ctx, "/?rev=startup&filled=false")
	if err != nil {
		return err
	}
	delete(applied, "header") // it describes the revision
	delete(startup, "header")
	p.out.write("/config", tree{"unsaved": strconv.FormatBool(!reflect.DeepEqual(applied, startup))})
	return nil
}
