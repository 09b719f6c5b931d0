package serve

import (
	"context"
	"crypto/tls"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func grpcServer(config *tls.Config, service gnmi.GNMIServer) server {
	srv := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)), grpc.WaitForHandlers(true))
	gnmi.RegisterGNMIServer(srv, service)
	return server{serve: srv.Serve, stop: srv.Stop}
}

// cumulus makes the agent's gNMI service, which streams any tree, answer as a Cumulus Linux switch does.
type cumulus struct {
	gnmi.GNMIServer
	site *Site
}

// admit reads only the Basic header, as the strictest releases do.
func (c *cumulus) admit(ctx context.Context) error {
	if !slices.ContainsFunc(metadata.ValueFromIncomingContext(ctx, "authorization"), c.site.authorized) {
		return status.Error(codes.Unauthenticated, "wrong user name or password")
	}
	return nil
}

func (c *cumulus) Capabilities(ctx context.Context, _ *gnmi.CapabilityRequest) (*gnmi.CapabilityResponse, error) {
	err := c.admit(ctx)
	if err != nil {
		return nil, err
	}
	response := &gnmi.CapabilityResponse{
		GNMIVersion:        "0.10.0",
		SupportedEncodings: []gnmi.Encoding{gnmi.Encoding_JSON, gnmi.Encoding_JSON_IETF, gnmi.Encoding_PROTO},
	}
	for _, name := range []string{"openconfig-interfaces", "openconfig-lldp", "openconfig-network-instance", "openconfig-qos", "openconfig-system"} {
		response.SupportedModels = append(response.SupportedModels, &gnmi.ModelData{Name: name, Organization: "OpenConfig working group"})
	}
	for _, name := range []string{"nvidia-not-supported-deviations", "nvidia-qos-augments", "nvidia-system-augments"} {
		response.SupportedModels = append(response.SupportedModels, &gnmi.ModelData{Name: name, Organization: "NVIDIA"})
	}
	return response, nil
}

func (c *cumulus) Get(context.Context, *gnmi.GetRequest) (*gnmi.GetResponse, error) {
	return nil, status.Error(codes.Unimplemented, "method Get not implemented")
}

func (c *cumulus) Subscribe(stream gnmi.GNMI_SubscribeServer) error {
	err := c.admit(stream.Context())
	if err != nil {
		return err
	}
	return c.GNMIServer.Subscribe(stream)
}
