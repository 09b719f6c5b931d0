package host

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"railscope/internal/support/snapshot"
)

// podReader asks the kubelet which pod holds each PCI function. functions gives a function's port.
func podReader(socket string, functions map[string]string) readFunc {
	return func(ctx context.Context, values *snapshot.Values) error {
		pods, err := listPods(ctx, socket)
		if err != nil {
			return fmt.Errorf("the kubelet at %s: %w; mount its pod-resources folder, and run as root", socket, err)
		}
		for _, pod := range pods {
			for _, pci := range functionsOf(pod) {
				if port, ours := functions[pci]; ours {
					values.Text(snapshot.At(nicPath+"/pods/pod[pci-address=*]/name", port, pci), pod.GetNamespace()+"/"+pod.GetName())
				}
			}
		}
		return nil
	}
}

// listPods connects afresh each time, because the socket is replaced when the kubelet restarts.
func listPods(ctx context.Context, socket string) ([]*podresources.PodResources, error) {
	conn, err := grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(socket, "unix://"))
		}))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	reply, err := podresources.NewPodResourcesListerClient(conn).List(ctx, &podresources.ListPodResourcesRequest{}, grpc.MaxCallRecvMsgSize(maxFileBytes))
	return reply.GetPodResources(), err
}

// addressInName finds 0000:1a:00.2 as a device plugin writes it, and pci-0000-1a-00-2 as a DRA driver does.
var addressInName = regexp.MustCompile(`(?:^|-)([0-9a-f]{4})[:-]([0-9a-f]{2})[:-]([0-9a-f]{2})[.-]([0-7])$`)

func functionsOf(pod *podresources.PodResources) []string {
	var names, addresses []string
	for _, container := range pod.GetContainers() {
		for _, devices := range container.GetDevices() {
			names = append(names, devices.GetDeviceIds()...)
		}
		for _, claim := range container.GetDynamicResources() {
			for _, resource := range claim.GetClaimResources() {
				names = append(names, resource.GetDeviceName())
			}
		}
	}
	for _, name := range names {
		if m := addressInName.FindStringSubmatch(strings.ToLower(name)); m != nil {
			addresses = append(addresses, m[1]+":"+m[2]+":"+m[3]+"."+m[4])
		}
	}
	return addresses
}
