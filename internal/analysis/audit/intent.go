package audit

import (
	"slices"

	"railscope/fabric"
)

// intended is the value that the site declares for a setting, or nothing. The last entry that has one wins.
func (a *auditor) intended(id fabric.PortID, name fabric.FactName, item string) string {
	for _, intent := range slices.Backward(a.config.Intent) {
		value, ok := intent.Settings.values[settingKey{name, item}]
		otherRole := intent.Role != "" && intent.Role != a.role(id.Device)
		if !ok || !intent.Devices.Has(id.Device) || otherRole {
			continue
		}
		if intent.Ports.Has(id.Port) {
			return value
		}
	}
	return ""
}

func (a *auditor) checkIntent() {
	if len(a.config.Intent) == 0 {
		return
	}
	for id := range a.places {
		for _, fact := range a.Facts.Of(id) {
			want := a.intended(id, fact.Name, fact.Item)
			if want == "" || same(fact.Name, want, fact.Value) || a.alreadyExplained(fact) {
				continue
			}
			a.report(id, Finding{
				Kind: IntentMismatch, Severity: Warning, Setting: fact.Name,
				Expected: spell(fact.Name, fact.Item, want) + ", as declared", Seen: spell(fact.Name, fact.Item, fact.Value),
				Remedy: "change it on the device, or correct audit.intent",
			})
		}
	}
}
