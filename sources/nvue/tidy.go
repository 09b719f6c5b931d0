package nvue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for the switch's zone, where the collector has no zone files
)

// This file holds what a profile cannot say, because it takes several leaves to decide.

var switchPort = regexp.MustCompile(`^(swp\d+)(s\d+)?$`)

// tidyInterfaces keeps the front-panel ports of a listing, and gives each what older releases leave out.
func tidyInterfaces(listing tree) {
	for name := range listing {
		port, parts := at(listing, name), switchPort.FindStringSubmatch(name)
		if kind := textAt(port, "type"); port == nil || parts == nil || (kind != "" && kind != "swp") {
			delete(listing, name)
			continue
		}
		keepOnly(port, "link", "counters", "lldp", "qos", "router")
		if parts[2] != "" {
			port["transceiver"] = parts[1] // modules are listed by cage
		}
		keepOnly(at(port, "lldp"), "neighbor")
		for neighbor := range at(port, "lldp", "neighbor") {
			keepOnly(at(port, "lldp", "neighbor", neighbor), "chassis", "port")
			keepOnly(at(port, "lldp", "neighbor", neighbor, "chassis"), "chassis-id", "system-name")
			keepOnly(at(port, "lldp", "neighbor", neighbor, "port"), "name", "type", "description")
		}
		tidyLink(at(port, "link"))
	}
}

func tidyLink(link tree) {
	for _, state := range []string{"up", "down"} {
		if link["oper-status"] == nil && at(link, "state", state) != nil {
			link["oper-status"] = state
		}
	}
	if textAt(link, "oper-status") != "up" {
		delete(link, "fec") // a link that is down says none, whatever is configured
	}
}

// dropStreamed removes from a listing what a faster source reports.
func dropStreamed(listing tree) {
	for name := range listing {
		delete(at(listing, name), "counters")
		keepOnly(at(listing, name, "link"), "admin-status", "mtu", "fec", "mac", "mac-address")
	}
}

// tidyModules names each module's medium, and removes the sensors that a cable only pretends to have.
func tidyModules(modules tree) {
	for cage := range modules {
		module := at(modules, cage)
		medium := mediumOf(module)
		if medium != "" {
			module["medium"] = medium
		}
		if volts := textAt(module, "voltage", "voltage"); medium == "copper" || (volts != "" && leadingNumber(volts) == 0) {
			delete(module, "channel")
			delete(module, "temperature")
			delete(module, "voltage")
		}
	}
}

func mediumOf(module tree) string {
	kind := strings.ToLower(textAt(module, "cable-type"))
	switch {
	case strings.Contains(kind, "copper") || strings.Contains(kind, "twinax"):
		return "copper"
	case strings.Contains(kind, "optic") || hasLitLaser(module):
		return "optical"
	case kind == "" && leadingNumber(textAt(module, "cable-length")) > 0:
		return "copper"
	case module["temperature"] != nil && leadingNumber(textAt(module, "temperature", "temperature")) == 0:
		return "copper"
	}
	return ""
}

func hasLitLaser(module tree) bool {
	for lane := range at(module, "channel") {
		if leadingNumber(textAt(module, "channel", lane, "tx-bias-current", "current")) > 0 {
			return true
		}
	}
	return false
}

func leadingNumber(text string) float64 {
	unit := strings.TrimLeft(text, "-0123456789.")
	x, _ := strconv.ParseFloat(text[:len(text)-len(unit)], 64) // no number reads as 0
	return x
}

// tidyRoCE says whether the mode trims packets, and picks out the pool that lossless traffic arrives in.
func tidyRoCE(roce tree) {
	if textAt(roce, "mode") == "lossy-multi-tc" {
		roce["packet-trim"] = "enabled"
	}
	lossless, _, _ := strings.Cut(textAt(roce, "pfc", "pfc-priority"), ",")
	hasPFC := lossless != "" && lossless != "-"
	for id := range at(roce, "pool-map") {
		pool := at(roce, "pool-map", id)
		// Only ingress pools list priorities. The switch's own table gives shares; a port's has IDs and gives bytes.
		takesLossless := hasPFC && slices.Contains(strings.Split(textAt(pool, "switch-priorities"), ","), lossless)
		if takesLossless && hasAny(pool, "pool-id") && leadingNumber(textAt(pool, "size")) > 0 {
			roce["lossless-pool-size"] = pool["size"]
		}
	}
}

func tidyPacketTrim(trim tree) { keepOnly(trim, "state") }

// tidyDownReasons keeps two of the PHY's many diagnostics.
func tidyDownReasons(detail tree) {
	keepOnly(detail, "linkdown-reason-status-local", "linkdown-reason-status-remote")
}

// tidySystem keeps what identifies the switch.
func tidySystem(system tree) {
	keepOnly(system, "hostname", "version", "product-release", "uptime", "health", "boot-time")
	keepOnly(at(system, "health"), "status")
}

// bootTime subtracts the uptime from the switch's clock, or from now if the response has no clock.
func bootTime(system tree, now time.Time) (time.Time, bool) {
	zone, err := time.LoadLocation(textAt(system, "date-time", "timezone"))
	if err == nil {
		t, err := time.ParseInLocation(time.DateTime, textAt(system, "date-time", "local-time"), zone)
		if err == nil {
			now = t
		}
	}
	uptime, err := strconv.ParseUint(textAt(system, "uptime"), 10, 32)
	return now.Add(-time.Duration(uptime) * time.Second), err == nil && !now.IsZero()
}

func setBootTime(system tree, boot time.Time) {
	system["boot-time"] = strconv.FormatInt(boot.Unix(), 10)
}

// tidyNeighbors keeps the state of each BGP session, out of some seventy values.
func tidyNeighbors(neighbors tree) {
	for name := range neighbors {
		neighbor := at(neighbors, name)
		state := textAt(neighbor, "session-state")
		if state == "" {
			state = textAt(neighbor, "state")
		}
		// Since 5.15, state is the setting and not the session.
		if state == "enabled" || state == "disabled" {
			state = ""
		}
		neighbors[name] = tree{"session-state": strings.ToLower(state)}
	}
}
