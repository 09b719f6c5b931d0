package agent

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/value"
	"github.com/openconfig/ygot/ygot"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
)

const (
	eth0   = "/nics/nic[name=eth0]"
	pauses = eth0 + "/ethtool/counter[name=rx_prio3_pause]/value"
	driver = eth0 + "/state/driver"
	mtu    = eth0 + "/state/mtu"
	power  = "/nics/nic[name=eth1]/module/lane[index=1]/rx-power"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(tree *Tree, at time.Duration, path string, r fabric.Reading) {
	r.Slot = tree.Resolve(must(fabric.ParsePath(path)))
	tree.Write(int64(at), []fabric.Reading{r})
}

func number(n uint64) fabric.Reading { return fabric.UintReading(0, n) }

func sampleTree() *Tree {
	tree := NewTree()
	write(tree, time.Second, pauses, number(1<<63+1))
	write(tree, time.Second, mtu, number(9000))
	write(tree, 2*time.Second, driver, fabric.TextReading(0, "mlx5_core"))
	write(tree, time.Second, power, fabric.FloatReading(0, -1.5))
	return tree
}

var everything = []string{driver + "=mlx5_core@2s", pauses + "=9223372036854775809@1s", mtu + "=9000@1s", power + "=-1.5@1s"}

func connect(t *testing.T, tree *Tree) gnmi.GNMIClient {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := grpc.NewServer()
	gnmi.RegisterGNMIServer(server, Service(tree))
	go func() { _ = server.Serve(listener) }()
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() {
		_ = conn.Close()
		server.Stop()
	})
	return gnmi.NewGNMIClient(conn)
}

func gnmiPath(text string) *gnmi.Path { return must(ygot.StringToStructuredPath(text)) }

// spell uses OpenConfig's own libraries, so that it also checks the encoding.
func spell(notifications ...*gnmi.Notification) (lines []string) {
	for _, n := range notifications {
		prefix := n.GetPrefix().GetTarget() + must(ygot.PathToString(n.GetPrefix()))
		for _, path := range n.GetDelete() {
			lines = append(lines, "-"+prefix+must(ygot.PathToString(path)))
		}
		for _, u := range n.GetUpdate() {
			lines = append(lines, fmt.Sprintf("%s%s=%v@%v", prefix, must(ygot.PathToString(u.GetPath())), must(value.ToScalar(u.GetVal())), time.Duration(n.GetTimestamp())))
		}
	}
	return lines
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestGetWithWildcards(t *testing.T) {
	client := connect(t, sampleTree())
	for path, want := range map[string][]string{
		"/":                             everything,
		"/railscope-host:nics/nic":      everything,
		"/nics/nic[name=*]/*/mtu":       everything[2:3],
		"/.../.../counter[name=*]":      everything[1:2],
		"/nics/nic[name=eth1]/...":      everything[3:],
		"/nics/nic[name=eth0]/state/..": nil,
		"/nics/nic[name=eth9]":          nil,
	} {
		response, err := client.Get(t.Context(), &gnmi.GetRequest{Path: []*gnmi.Path{gnmiPath(path)}})
		equal(t, spell(response.GetNotification()...), want...)
		if (status.Code(err) == codes.NotFound) != (want == nil) {
			t.Errorf("%s: %v", path, err)
		}
	}
	prefix := gnmiPath(eth0)
	prefix.Target = "gpu01"
	response := must(client.Get(t.Context(), &gnmi.GetRequest{Prefix: prefix, Path: []*gnmi.Path{gnmiPath("state/mtu")}}))
	equal(t, spell(response.GetNotification()...), "gpu01"+everything[2])
}

func TestCapabilitiesAndRefusals(t *testing.T) {
	client := connect(t, sampleTree())
	if c := must(client.Capabilities(t.Context(), &gnmi.CapabilityRequest{})); c.GetGNMIVersion() == "" || c.GetSupportedModels()[0].GetName() != "railscope-host" {
		t.Errorf("capabilities: %v", c)
	}
	for want, request := range map[string]*gnmi.GetRequest{
		"use one of":            {Encoding: gnmi.Encoding_ASCII},
		"more than 256 paths":   {Path: slices.Repeat([]*gnmi.Path{{}}, maxPaths+1)},
		"more than 16 elements": {Path: []*gnmi.Path{gnmiPath(strings.Repeat("/*", maxDepth+1))}},
		"leave it out":          {Path: []*gnmi.Path{{Origin: "cli"}}},
	} {
		_, err := client.Get(t.Context(), request)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := client.Set(t.Context(), &gnmi.SetRequest{})
	if status.Code(err) != codes.Unimplemented {
		t.Errorf("Set: %v", err)
	}
	_, err = subscribe(t, client, &gnmi.SubscriptionList{}).Recv()
	if status.Code(err) != codes.InvalidArgument {
		t.Errorf("no paths: %v", err)
	}
}

func subscribe(t *testing.T, client gnmi.GNMIClient, list *gnmi.SubscriptionList, paths ...string) gnmi.GNMI_SubscribeClient {
	for _, path := range paths {
		list.Subscription = append(list.Subscription, &gnmi.Subscription{Path: gnmiPath(path)})
	}
	stream := must(client.Subscribe(t.Context()))
	err := stream.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: list}})
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func untilSync(stream gnmi.GNMI_SubscribeClient) (lines []string) {
	for r := must(stream.Recv()); !r.GetSyncResponse(); r = must(stream.Recv()) {
		lines = append(lines, spell(r.GetUpdate())...)
	}
	return lines
}

func TestSubscribeModes(t *testing.T) {
	tree := sampleTree()
	client := connect(t, tree)
	once := subscribe(t, client, &gnmi.SubscriptionList{Mode: gnmi.SubscriptionList_ONCE}, mtu, "/nics")
	equal(t, untilSync(once), everything...)
	_, err := once.Recv()
	if !errors.Is(err, io.EOF) {
		t.Errorf("ONCE ended with %v", err)
	}

	poll := subscribe(t, client, &gnmi.SubscriptionList{Mode: gnmi.SubscriptionList_POLL}, mtu)
	for range 2 {
		equal(t, untilSync(poll), everything[2])
		_ = poll.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Poll{Poll: &gnmi.Poll{}}})
	}

	stream := subscribe(t, client, &gnmi.SubscriptionList{UpdatesOnly: true}, eth0)
	_ = stream.CloseSend()
	equal(t, untilSync(stream))
	write(tree, 3*time.Second, pauses, number(7))
	equal(t, spell(must(stream.Recv()).GetUpdate()), pauses+"=7@3s")
	tree.Delete(must(fabric.ParsePath(mtu)))
	equal(t, spell(must(stream.Recv()).GetUpdate()), "-"+mtu)
}

func collected(v *view) (lines []string) {
	v.collect(func(n notification) {
		var decoded gnmi.Notification
		err := proto.Unmarshal(n, &decoded)
		if err != nil {
			panic(err)
		}
		lines = append(lines, spell(&decoded)...)
	})
	return lines
}

func TestWhenLeavesAreDue(t *testing.T) {
	const sample, onChange = gnmi.SubscriptionMode_SAMPLE, gnmi.SubscriptionMode_ON_CHANGE
	for _, c := range []struct {
		path string
		sub  *gnmi.Subscription
		want string
	}{
		{pauses, &gnmi.Subscription{Mode: sample, SampleInterval: 1e9}, "1234567"},
		{pauses, &gnmi.Subscription{Mode: sample, SampleInterval: 3e9}, "147"},
		{pauses, &gnmi.Subscription{Mode: sample, SuppressRedundant: true, HeartbeatInterval: 35e8}, "156"},
		{pauses, &gnmi.Subscription{Mode: onChange}, "16"},
		{pauses, &gnmi.Subscription{}, "1234567"},
		{mtu, &gnmi.Subscription{}, "16"},
	} {
		tree, got := NewTree(), ""
		v := must((&service{tree: tree}).viewOf(&gnmi.SubscriptionList{Subscription: []*gnmi.Subscription{c.sub}}))
		for second := range 7 {
			write(tree, time.Duration(second+1)*999*time.Millisecond, c.path, number(uint64(second/5)))
			if len(collected(v)) > 0 {
				got += fmt.Sprint(second + 1)
			}
			equal(t, collected(v))
		}
		if got != c.want {
			t.Errorf("%s %v: sent in seconds %s, want %s", c.path, c.sub, got, c.want)
		}
	}
}

func TestFrozenCountersAreNotServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := sampleTree()
		time.Sleep(staleAfter)
		equal(t, collected(&view{tree: tree, rules: []*rule{{}}}), everything[0], everything[2], everything[3])
	})
}

func TestPruneKeepsCountersAndTheLastWrite(t *testing.T) {
	tree := sampleTree()
	tree.Prune(fabric.Path{{Name: "nics"}})
	equal(t, collected(&view{tree: tree, rules: []*rule{{}}}), everything[1], everything[3])
}

func TestChurnIsBounded(t *testing.T) {
	tree := sampleTree()
	for round := range 10 {
		for i := range 1000 {
			write(tree, 1, fmt.Sprintf("/nics/nic[name=veth%d]/kernel/counter[name=%d]/value", round, i), number(1))
		}
		tree.Delete(must(fabric.ParsePath(fmt.Sprintf("/nics/nic[name=veth%d]", round))))
	}
	if len(tree.bySlot) > spareLeaves+len(everything) || tree.Epoch() == 0 {
		t.Errorf("%d slots in epoch %d", len(tree.bySlot), tree.Epoch())
	}
	equal(t, collected(&view{tree: tree, rules: []*rule{{}}}), everything...)
}

func FuzzAnyNameCanBeServed(f *testing.F) {
	f.Add("eth0", "  ring full", "text")
	f.Add("a]/\\", "\xff\x00", strings.Repeat("\xfe.", 200))
	f.Fuzz(func(t *testing.T, port, name, text string) {
		tree := NewTree()
		nic := fabric.Path{{Name: "nics"}, {Name: "nic", Keys: []fabric.Key{{Name: "name", Value: port}}}}
		counter := fabric.Path{{Name: "ethtool"}, {Name: "counter", Keys: []fabric.Key{{Name: "name", Value: name}}}, {Name: "value"}}
		tree.Write(1, []fabric.Reading{
			fabric.UintReading(tree.Resolve(slices.Concat(nic, counter)), 5),
			fabric.TextReading(tree.Resolve(slices.Concat(nic, fabric.Path{{Name: "state"}, {Name: "driver"}})), text),
		})
		updates := must(Service(tree).Get(t.Context(), &gnmi.GetRequest{})).GetNotification()[0].GetUpdate()
		if updates[0].GetVal().GetStringVal() != strings.ToValidUTF8(text, "\ufffd") || updates[1].GetVal().GetUintVal() != 5 {
			t.Errorf("got %v", updates)
		}
		if metrics := (treeCollector{tree}).gather(); len(metrics) != 2 {
			t.Errorf("got %d metrics", len(metrics))
		}
	})
}
