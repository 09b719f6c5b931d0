package fabric

import "testing"

func TestEachKindOfPortHasOneKey(t *testing.T) {
	owner := map[string]string{}
	for _, spellings := range [][]string{
		{"Ethernet1/1", "Et1/1", "Eth1/1", "Ether 1/1", "e1/1", "ethernet-1/1", "e1-1"},
		{"ethernet-1/3/1", "e1-3-1", "Et1/3/1"},
		{"Ethernet1", "Et1", "eth1"}, {"e1"}, {"etp1"}, {"en1"}, {"ens1f0"},
		{"et-0/0/1:2", "ET-0/0/1:2"}, {"et-0/0/1"}, {"xe-0/0/1"},
		{"Management1", "Ma1", "mgmt1"},
		{"Port-Channel1", "Po1", "PortChannel1", "port-channel 1"},
		{"GigabitEthernet0/1", "Gi0/1", "GigE0/1", "GE0/1"},
		{"TwoGigabitEthernet0/1", "Tw0/1"},
		{"TenGigE0/1", "TenGigabitEthernet0/1", "Te0/1", "Ten-GigabitEthernet0/1"},
		{"TwentyFiveGigE0/1", "Twe0/1", "TF0/1"},
		{"FortyGigE0/1", "fortyGigabitEthernet 0/1", "Fo0/1"},
		{"FiftyGigE0/1", "Fi0/1"},
		{"HundredGigE0/1", "HundredGigabitEthernet0/1", "Hu0/1"},
		{"TwoHundredGigE0/1", "TH0/1"},
		{"FourHundredGigE0/1", "FH0/1", "Fou0/1"},
		{"EightHundredGigE0/1", "EH0/1"},
	} {
		key := PortKey(spellings[0])
		if owner[key] != "" {
			t.Errorf("%s and %s share the key %s", owner[key], spellings[0], key)
		}
		owner[key] = spellings[0]
		for _, spelling := range append(spellings, key) {
			if PortKey(spelling) != key {
				t.Errorf("%s has the key %s, and %s has %s", spelling, PortKey(spelling), spellings[0], key)
			}
		}
	}
}
