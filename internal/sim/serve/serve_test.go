package serve

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"railscope/fabric"
	"railscope/internal/sim"
	"railscope/internal/support/access"
)

// The goroutines to ignore are those that libraries start on import.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withHistory is four servers on two leaves, which ran for an hour until a few seconds ago.
func withHistory() *sim.Sim {
	s := must(sim.New(sim.Scenario{
		Start: fabric.Now() - fabric.Hour - 3*fabric.Second, Inventory: true,
		Shape: sim.Shape{Servers: 4, Rails: 1, Planes: 1, ServersPerLeaf: 2, Spines: 2, LinksPerSpine: 1, Pods: 1, Gbps: 400, Adaptive: true},
		Jobs:  []sim.Job{{ID: "1", Servers: []int{0, 2, 1, 3}, Compute: 100 * time.Millisecond, AllReduce: 100 * time.Millisecond}},
	}))
	s.Step(time.Hour)
	return s
}

// background runs a component until the test ends.
func background(t *testing.T, run func(context.Context) error) {
	done := make(chan error)
	go func() { done <- run(t.Context()) }()
	t.Cleanup(func() {
		err := <-done
		if err != nil {
			t.Error(err)
		}
	})
}

func start(t *testing.T, s *sim.Sim) *Site {
	site := must(Listen(s))
	background(t, site.Run)
	return site
}

func (s *Site) target(name, source string) Target {
	return s.targets[slices.IndexFunc(s.targets, func(t Target) bool { return t.Name == name && t.Source == source })]
}

func (t Target) pinned() *tls.Config {
	return must(access.Config{TLS: access.TLS{Fingerprint: t.Fingerprint}}.TLSConfig())
}

func dial(t *testing.T, target Target) (context.Context, gnmi.GNMIClient) {
	conn := must(grpc.NewClient(target.Address, grpc.WithTransportCredentials(credentials.NewTLS(target.pinned()))))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { cancel(); _ = conn.Close() })
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(target.Username+":"+target.Password))
	return metadata.AppendToOutgoingContext(ctx, "authorization", basic), gnmi.NewGNMIClient(conn)
}

// follow returns a function that waits for the next value of a counter.
func follow(t *testing.T, target Target, path string) func() (uint64, time.Time) {
	ctx, client := dial(t, target)
	stream := must(client.Subscribe(ctx))
	list := &gnmi.SubscriptionList{Subscription: []*gnmi.Subscription{
		{Path: must(ygot.StringToStructuredPath(path)), Mode: gnmi.SubscriptionMode_SAMPLE, SampleInterval: uint64(time.Second)},
	}}
	err := stream.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: list}})
	if err != nil {
		t.Fatal(err)
	}
	return func() (uint64, time.Time) {
		for {
			if n := must(stream.Recv()).GetUpdate(); len(n.GetUpdate()) > 0 {
				return n.GetUpdate()[0].GetVal().GetUintVal(), time.Unix(0, n.GetTimestamp())
			}
		}
	}
}

func TestCountersCarryOnFromHistory(t *testing.T) {
	t.Parallel()
	s := withHistory()
	before, ended := s.SwitchPorts("leaf01")[0].TxBytes, s.Now().UTC()
	next := follow(t, start(t, s).target("leaf01", "gnmi"), "/interfaces/interface[name=swp1]/state/counters/out-octets")
	bytes, stamp := next()
	for stamp.Sub(ended) < 4*time.Second {
		bytes, stamp = next()
	}
	if rate := float64(bytes-before) / stamp.Sub(ended).Seconds(); rate < 15e9 || rate > 35e9 || stamp.After(time.Now()) {
		t.Errorf("%g bytes a second since the history ended, stamped %v", rate, stamp)
	}
}

func TestFaultStartsAndStops(t *testing.T) {
	t.Parallel()
	site := start(t, withHistory())
	next := follow(t, site.target("gpu01", "agent"), "/nics/nic[name=eth0]/ethtool/counter[name=tx_prio3_pause_duration]/value")
	err := site.StartFault(sim.Fault{Kind: fabric.NICPauseStorm, Port: fabric.PortID{Device: "gpu01", Port: "eth0"}})
	if err != nil {
		t.Fatal(err)
	}
	var paused, last uint64
	for paused < 900_000 {
		paused, _ = next()
	}
	site.StopFault(fabric.NICPauseStorm)
	for paused != last {
		last = paused
		paused, _ = next()
	}
}

func TestSwitchAnswersAsCumulus(t *testing.T) {
	t.Parallel()
	target := start(t, withHistory()).target("spine01", "gnmi")
	ctx, client := dial(t, target)
	if models := must(client.Capabilities(ctx, &gnmi.CapabilityRequest{})).String(); !strings.Contains(models, "nvidia-qos-augments") {
		t.Errorf("capabilities: %s", models)
	}
	_, err := client.Get(ctx, &gnmi.GetRequest{})
	if status.Code(err) != codes.Unimplemented {
		t.Errorf("Get gave %v", err)
	}
	target.Password = "wrong"
	ctx, client = dial(t, target)
	_, capabilities := client.Capabilities(ctx, &gnmi.CapabilityRequest{})
	_, subscribe := must(client.Subscribe(ctx)).Recv()
	if status.Code(capabilities) != codes.Unauthenticated || status.Code(subscribe) != codes.Unauthenticated {
		t.Errorf("a wrong password gave %v and %v", capabilities, subscribe)
	}
}

func TestNVUEStatuses(t *testing.T) {
	t.Parallel()
	target := start(t, withHistory()).target("leaf01", "nvue")
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: target.pinned()}}
	defer client.CloseIdleConnections()
	for _, c := range []struct {
		path, password, key string
		status              int
	}{
		{"/interface", target.Password, "swp4", http.StatusOK},
		{"/interface/swp1/counters", target.Password, "out-bytes", http.StatusOK},
		{"/interface/swp5/counters", target.Password, "detail", http.StatusNotFound},
		{"/interface?view=nosuchview", target.Password, "detail", http.StatusBadRequest},
		{"/system", "wrong", "detail", http.StatusUnauthorized},
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+target.Address+"/nvue_v1"+c.path, nil))
		request.SetBasicAuth(target.Username, c.password)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		var body object
		err = json.NewDecoder(response.Body).Decode(&body)
		if err != nil || response.StatusCode != c.status || body[c.key] == nil {
			t.Errorf("%s: status %d, body %v, error %v", c.path, response.StatusCode, body, err)
		}
		_ = response.Body.Close()
	}
}
