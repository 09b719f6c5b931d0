package plan

import (
	"strings"
	"testing"

	"railscope/fabric"
)

func TestTitlesThatStandOnceForEachEnd(t *testing.T) {
	plain := cable("gpu01:eth0", "leaf1:swp7")
	racked := cable("gpu01:eth0", "leaf1:swp7", func(c *fabric.Cable) { c.RackA, c.RackB = "r1", "r2" })
	onRail := cable("gpu01:eth0", "leaf1:swp7", func(c *fabric.Cable) { c.Rail = 3 })
	for _, c := range []struct {
		csv     string
		columns map[string]string
		want    fabric.Cable
	}{
		{"Source,Rack,U,Port,Destination,Rack,U,Port\ngpu01,r1,3,eth0,leaf1,r2,40,swp7", nil, racked},
		{"Rack,Device,Interface,Rack,Device,Interface\nr1,gpu01,eth0,r2,leaf1,swp7", nil, racked},
		{"Destination,Rack,Port,Source,Rack,Port\nleaf1,r2,swp7,gpu01,r1,eth0", nil, racked},
		{"device,port,rack,peer_device,peer_port,rack\ngpu01,eth0,r1,leaf1,swp7,r2", nil, racked},
		{"Device,Z-Port,Device,A-Port\nleaf1,swp7,gpu01,eth0", nil, plain},
		{"Switch,Port,Host,Port\nleaf1,swp7,gpu01,eth0", nil, plain},
		{"From,To,Port,Port\ngpu01,leaf1,eth0,swp7", nil, plain},
		{"Device,Port,Device.1,Port.1\ngpu01,eth0,leaf1,swp7", nil, plain},
		{"Name,Port,Rail,Name,Port,Rail\ngpu01,eth0,3,leaf1,swp7,3", nil, onRail},
		{"Name,Port,Rail,Name,Port,Rail\ngpu01,eth0,,leaf1,swp7,3", nil, onRail},
		{"Source,Slot,Port,Destination,Port\ngpu01,ocp,1,leaf1,7", nil, cable("gpu01:ocp/1", "leaf1:7")},
		{"Source,Port,Destination,Slot,Port\nleaf1,7,gpu01,ocp,1", nil, cable("leaf1:7", "gpu01:ocp/1")},
		{"Source,Slot,Port,Destination,Slot,Port\ngpu01,ocp,eth0,leaf1,,swp7", nil, plain},
		{"Far,Jack,Near,Jack\nleaf1,swp7,gpu01,eth0", map[string]string{"device": "Near", "peer_device": "Far", "port": "Jack", "peer_port": "Jack"}, plain},
		{"Source,Destination,Port,Port\ngpu01,leaf1,swp7,eth0", map[string]string{"port": "Port#2", "peer_port": "Port#1"}, plain},
		{"Source,Destination,Port,Port\ngpu01,leaf1,swp7,eth0", map[string]string{"peer_port": "Port#1"}, plain},
		{"Source,Port,Panel,Port,Destination,Port\ngpu01,eth0,p1,12,leaf1,swp7", map[string]string{"peer_port": "port #3"}, plain},
		{"Source,Port #1,Destination,Port #2\ngpu01,eth0,leaf1,swp7", map[string]string{"port": "Port #1", "peer_port": "Port #2"}, plain},
		{"Name,Port,Rail,Name,Port,Rail\ngpu01,eth0,1,leaf1,swp7,3", map[string]string{"rail": "Rail#2"}, onRail},
	} {
		t.Run(c.csv, func(t *testing.T) {
			check(t, []byte(c.csv), Options{Columns: c.columns}, c.want)
			check(t, asWorkbook(t, c.csv), Options{Columns: c.columns}, c.want)
		})
	}
}

func TestRepeatedTitlesAreNotGuessedAt(t *testing.T) {
	for _, c := range []struct {
		csv     string
		columns map[string]string
		want    string
	}{
		{"Source,Port,Panel,Port,Destination,Port\na,1,p,2,b,3", nil, `line 1: the header has more than one column "Port"`},
		{"Name,Port,Rail,Name,Port,Rail\na,1,1,b,2,3", nil, `line 2: "1" and "3" differ`},
		{"Name,Port,Rail,Name,Port,Rail\na,1,1,b,2,3", nil, `as in rail: "Rail#2"`},
		{"Source,Port,Destination,Port\na,1,b,2", map[string]string{"peer_port": "Port#3"}, "no column Port#3"},
		{"Source,Port,Destination,Port\na,1,b,2", map[string]string{"peer_port": "Jack"}, "no column Jack"},
	} {
		_, err := Parse([]byte(c.csv), Options{Columns: c.columns})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.csv, err, c.want)
		}
	}
}

func TestACableListedAgainWithShortNamesIsOne(t *testing.T) {
	for long, short := range map[string]string{"FourHundredGigE0/0/0/1": "FH0/0/0/1", "Ethernet1/1": "Et1/1", "ethernet-1/1": "e1-1"} {
		check(t, []byte(header+"a,"+long+",b,"+short+"\nb,"+long+",a,"+short), Options{}, cable("a:"+long, "b:"+short))
	}
}
