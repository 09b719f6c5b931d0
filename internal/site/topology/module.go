package topology

import (
	"slices"
	"strings"

	"railscope/fabric"
)

// ModuleNames lists the names under which a port's module may report, the likeliest first:
// the port's own, the cage that its device names, and the cage that a breakout's name implies.
func ModuleNames(facts *fabric.Facts, id fabric.PortID) []fabric.PortID {
	names := []fabric.PortID{id}
	stated := ownFact(facts, id, fabric.LinkModule)
	if stated != "" {
		names = append(names, fabric.PortID{Device: id.Device, Port: stated})
	}
	cut := strings.LastIndexAny(id.Port, "s/:")
	if cut > 0 {
		names = append(names, fabric.PortID{Device: id.Device, Port: id.Port[:cut]})
	}
	return names
}

// ModuleOf is the first of ModuleNames that has light levels or a serial number, or else the port itself.
func ModuleOf(facts *fabric.Facts, id fabric.PortID, hasLevels func(fabric.PortID) bool) fabric.PortID {
	names := ModuleNames(facts, id)
	found := slices.IndexFunc(names, func(name fabric.PortID) bool {
		return hasLevels(name) || ownFact(facts, name, fabric.ModuleSerial) != ""
	})
	return names[max(found, 0)]
}

// ownFact does not fall back on the device's fact, as Facts.Get does.
func ownFact(facts *fabric.Facts, id fabric.PortID, name fabric.FactName) string {
	for _, fact := range facts.Of(id) {
		if fact.Name == name && fact.Item == "" {
			return fact.Value
		}
	}
	return ""
}
