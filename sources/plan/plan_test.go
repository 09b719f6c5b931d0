package plan

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/internal/support/sheet"
)

const header = "device,port,peer_device,peer_port,rail,plane\n"

func cable(a, b string, changes ...func(*fabric.Cable)) fabric.Cable {
	c := fabric.Cable{Rail: fabric.None, Plane: fabric.None}
	c.A.Device, c.A.Port, _ = strings.Cut(a, ":")
	c.B.Device, c.B.Port, _ = strings.Cut(b, ":")
	for _, change := range changes {
		change(&c)
	}
	return c
}

func asWorkbook(t *testing.T, csv string) []byte {
	book := excelize.NewFile()
	for i, line := range strings.Split(csv, "\n") {
		cells := strings.Split(line, ",")
		err := book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &cells)
		if err != nil {
			t.Fatal(err)
		}
	}
	saved, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return saved.Bytes()
}

func check(t *testing.T, data []byte, options Options, want ...fabric.Cable) {
	t.Helper()
	got, err := Parse(data, options)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestTables(t *testing.T) {
	racks := func(c *fabric.Cable) { c.RackA, c.RackB = "R1", "R2" }
	for name, c := range map[string]struct {
		csv     string
		options Options
		want    fabric.Cable
	}{
		"ours": {
			csv: "device,port,peer_device,peer_port,rail,plane,length,rack,peer_rack,pod,role,peer_role\ngpu01,eth0,leaf01,swp1,Rail 3,1.0,2.5m,R1,R2,B,Server,leaf",
			want: cable("gpu01:eth0", "leaf01:swp1", racks, func(c *fabric.Cable) {
				c.Rail, c.Plane, c.Metres, c.Pod, c.RoleA, c.RoleB = 3, 1, 2.5, "B", fabric.Host, fabric.Leaf
			}),
		},
		"listed from both ends": {
			csv:  header + "leaf01,Et1/1,spine01,Et2/1,n/a,\nSPINE01.example.com,Ethernet2/1,leaf01,Ethernet1/1,,1",
			want: cable("leaf01:Et1/1", "spine01:Et2/1", func(c *fabric.Cable) { c.Plane = 1 }),
		},
		"mapped": {
			csv:     "Von,Port,Nach,Rack,Length (ft)\na,1.0,b,2,100",
			options: Options{Columns: map[string]string{"device": "von", "peer_device": "Nach", "peer_port": "Rack"}},
			want:    cable("a:1", "b:2", func(c *fabric.Cable) { c.Metres = 30.48 }),
		},
		"NVIDIA Ethernet": {
			csv:  "A-Rack,A-U,A-Node Name,A-Type,A-Port,Z-Rack,Z-RU,Z-Node Name,Z-Type,Z-Port\nR1,2,gpu01,Host,rail5,R2,11,leaf06,Switch,swp1s0",
			want: cable("gpu01:rail5", "leaf06:swp1s0", racks, func(c *fabric.Cable) { c.Rail, c.RoleA, c.RoleB = 5, fabric.Host, fabric.UnknownRole }),
		},
		"NVIDIA links": {csv: "A-Node,A-Port,Z-Node,Z-Port,Protocol\na,p1,b,p2,Ethernet\na,p3,c,p1,nvlink", want: cable("a:p1", "b:p2")},
		"NVIDIA legacy": {
			csv: "Rack,U,Name,HCA/Port,Rack,U,Name,Port\nR1,28,gpu01,3,R2,30,leaf01,1/3", want: cable("gpu01:mlx5_2", "leaf01:1/3", racks),
		},
		"NVIDIA legacy with three names": {
			csv:     "Rack,U,Name,HCA/Port,Rack,Name,Name,Port\nR1,28,gpu01,1,R2,30,leaf01,7",
			options: Options{HostPorts: map[int]string{1: "mlx5_4"}}, want: cable("gpu01:mlx5_4", "leaf01:7", racks),
		},
		"NetBox export": {
			csv: "ID,Label,Termination A,Termination B,Device A,Device B,Rack A,Rack B,Status,Type,Length\n" +
				"1,,eth0,swp1,gpu01,leaf01,R1,R2,Connected,AOC,300 cm\n2,,PSU1,3,gpu01,pdu,R1,R1,Connected,Power,\n3,,eth0,swp9,gpu01,old,R1,R2,Decommissioning,AOC,",
			want: cable("gpu01:eth0", "leaf01:swp1", racks, func(c *fabric.Cable) { c.Metres = 3 }),
		},
		"NetBox import": {
			csv: "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,length,length_unit\n" +
				"gpu01,dcim.interface,eth0,leaf01,dcim.interface,swp1,100,ft\nleaf01,dcim.consoleport,con,ts,dcim.consoleserverport,1,,",
			want: cable("gpu01:eth0", "leaf01:swp1", func(c *fabric.Cable) { c.Metres = 30.48 }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, []byte(c.csv), c.options, c.want)
			check(t, asWorkbook(t, c.csv), c.options, c.want)
		})
	}
}

func TestNetBoxCablesWithUnclearEndsAreReported(t *testing.T) {
	var warnings []string
	check(t, []byte("side_a_device,side_a_name,side_b_device,side_b_name,side_b_type\nleaf01,swp1,gpu01,\"eth1,eth0\",\nleaf01,swp2,panel,4,dcim.frontport\nleaf01,swp3,,1,\n"),
		Options{Warn: func(err error) { warnings = append(warnings, err.Error()) }})
	for i, want := range []string{"breakout", "patch panel", "not on a device"} {
		if len(warnings) != 3 || !strings.Contains(warnings[i], want) || !strings.HasPrefix(warnings[i], fmt.Sprint("line ", i+2)) {
			t.Fatalf("got %q, want %q", warnings, want)
		}
	}
}

const graph = `// Hall B
/* "x":"1" -- "y":"1" */
strict digraph "hall b" {
	LLDP="match_type=portdescr"
	node [shape=box]; "leaf01" [function="leaf", note="a -- b; ]"]
	"leaf01":"swp1" -- "spine-01":"swp2" [LLDP="x=1, y=2"];   # "x":"2" -- "y":"2"
	subgraph pod { leaf01:swp2:n->spine-01:Ethernet1/1 }
	"leaf01:swp3" --
		"gpu01.example.com":"eth0"
}
`

func TestGraph(t *testing.T) {
	for _, text := range []string{graph, "\ufeff" + strings.ReplaceAll(graph, "\n", "\r\n"), "\x1b[32m" + graph} {
		check(t, []byte(text), Options{}, cable("leaf01:swp1", "spine-01:swp2"), cable("leaf01:swp2", "spine-01:Ethernet1/1"), cable("leaf01:swp3", "gpu01.example.com:eth0"))
	}
}

func TestPTMSample(t *testing.T) {
	got, err := Load(testenv.Shared(t, "captures", "cabling", "ptm-sample.dot"), Options{})
	if err != nil || len(got) != 4 || got[0] != cable("switch1:swp1", "switch2:swp41") || got[3] != cable("switch1:swp4", "switch2:swp44") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for data, want := range map[string]string{
		header + "a,1,b,1,,\n\nc,1,B,1,,":                "line 4: B:1 goes to c:1, but line 2 has it going to a:1",
		header + "a,1,b,1,0,\nb,1,a,1,1,":                "line 3: the cable from a:1 is also at line 2, with rail 0 and not 1",
		header + "a,1,A,1,,":                             "cabled to itself",
		header + "a,1,,1,,":                              "line 2: it has no peer device",
		header + "a,1,#REF!,1,,":                         "spreadsheet error #REF!",
		header + "#REF!,1,b,1,,":                         "spreadsheet error #REF!",
		header + "a,1,b,3-Jan,,":                         "format the column as text",
		header + "a,46025,b,1,,":                         "format the column as text",
		header + "a,1,b,1,-1,":                           `rail "-1" is not a whole number`,
		header + "a,1,b,1,,A":                            `plane "a" is not a whole number`,
		"device,port,peer,peer_port,length\na,1,b,1,3yd": "known unit",
		"device,port,peer,peer_port,role\na,1,b,1,pdu":   `role "pdu" is not known`,
		"ID,Termination A,Termination B\n":               "All Data",
		"device,port,far,peer_port\n":                    "under columns",
		"graph {\na:1 -- b:1\nc:1 -- a:1\n}":             "line 3: a:1 goes to c:1, but line 2 has it going to b:1",
		"graph {\na -- b\n}":                             "line 2: it has no port",
		"graph {\na:1 -- b:1\n":                          "braces",
		"graph {\na:1 -- b:1 [x=1\nc:1 -- d:1 [y=2]}":    "line 2: a [ is never closed",
		"graph {\nx=\"1\na:1 -- b:1\ny=\"\n}":            "line 2: a double quote is never closed",
		"graph {\n\"a\":\"1\" – \"b\":\"1\"}":            "line 2",
		"graph {\n\"a\":\"1\" \"b\":\"1\"}":              "line 2: a:1 is in no edge",
	} {
		_, err := Parse([]byte(data), Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
	_, err := Parse([]byte(header), Options{Columns: map[string]string{"peerdevice": "x"}})
	if err == nil || !strings.Contains(err.Error(), "peer_device") {
		t.Errorf("a misspelt mapping gave %v", err)
	}
}

func TestCableLimit(t *testing.T) {
	list := cableList{limit: 1, byEnd: map[fabric.PortID]int{}}
	first, second := list.add(cable("a:1", "b:1"), sheet.Place{}), list.add(cable("a:2", "b:2"), sheet.Place{})
	if first != nil || second == nil || !strings.Contains(second.Error(), "limit") {
		t.Errorf("got %v, then %v", first, second)
	}
}

func BenchmarkMillionCables(b *testing.B) {
	data := bytes.NewBufferString(header)
	for i := range maxCables {
		fmt.Fprintf(data, "gpu%06d,eth%d,leaf%05d,swp%d,%d,0\n", i/8, i%8, i/64, i%64, i%8)
	}
	b.ReportAllocs()
	for b.Loop() {
		cables, err := Parse(data.Bytes(), Options{})
		if len(cables) != maxCables {
			b.Fatal(len(cables), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(graph))
	f.Add([]byte("device,port,peer,peer_port,rail,length\na,1,b,rail2,r3,\"2,5 m\"\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		cables, _ := Parse(data, Options{})
		used := map[fabric.PortID]bool{}
		for _, c := range cables {
			for _, end := range []fabric.PortID{c.A, c.B} {
				if end.Device == "" || end.Port == "" || used[endKey(end)] {
					t.Fatalf("bad end %q in %v", end, cables)
				}
				used[endKey(end)] = true
			}
		}
	})
}
