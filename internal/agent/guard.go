package agent

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"railscope/internal/support/access"
)

func (c Config) validate() error {
	for flag, address := range map[string]string{"--gnmi.listen-address": c.GNMIAddress, "--web.listen-address": c.WebAddress} {
		_, _, err := net.SplitHostPort(address)
		if address != "" && err != nil {
			return fmt.Errorf("%s: %w; write it as host:port", flag, err)
		}
	}
	err := web.Validate(c.WebConfigFile)
	if err != nil {
		return fmt.Errorf("--web.config.file: %w", err)
	}
	optedOut := c.Plaintext || c.AllowAnonymous
	switch {
	case c.GNMIAddress == "" && c.WebAddress == "":
		return errors.New("there is nothing to serve; set --gnmi.listen-address or --web.listen-address")
	case c.Plaintext && c.TLS != access.Server{}:
		return errors.New("--plaintext contradicts the --tls flags; remove one of them")
	case (c.Username == "") != (c.PasswordFile == ""):
		return errors.New("--auth.username and --auth.password-file go together; set both")
	case !optedOut && !c.gnmiGuarded():
		return fmt.Errorf("--gnmi.listen-address %s is open to other hosts without credentials; set --auth.username and "+
			"--auth.password-file, or --tls.client-ca-file, or opt out with --allow-anonymous or --plaintext", c.GNMIAddress)
	case !optedOut && !c.webGuarded():
		return fmt.Errorf("--web.listen-address %s is open to other hosts without credentials; give users or require "+
			"client certificates in --web.config.file, or opt out with --allow-anonymous or --plaintext", c.WebAddress)
	case c.Username != "":
		_, err := c.password()
		return err
	}
	return nil
}

func (c Config) gnmiGuarded() bool {
	return c.GNMIAddress == "" || access.IsLoopback(c.GNMIAddress) || c.Username != "" || c.TLS.ClientCAFile != ""
}

func (c Config) webGuarded() bool {
	if c.WebAddress == "" || access.IsLoopback(c.WebAddress) {
		return true
	}
	var file struct {
		Users map[string]string `yaml:"basic_auth_users"`
		TLS   struct {
			ClientAuth string `yaml:"client_auth_type"`
		} `yaml:"tls_server_config"`
	}
	data, err := os.ReadFile(c.WebConfigFile)
	return err == nil && yaml.Unmarshal(data, &file) == nil && (len(file.Users) > 0 || file.TLS.ClientAuth == "RequireAndVerifyClientCert")
}

// password reads the file each time, so that it can rotate.
func (c Config) password() (string, error) {
	password, err := access.ReadSecret("--auth.password-file", c.PasswordFile)
	if err == nil && password == "" {
		err = errors.New("--auth.password-file is empty; put the password in it")
	}
	return password, err
}

func (c Config) guards() []grpc.ServerOption {
	if c.Username == "" {
		return nil
	}
	return []grpc.ServerOption{
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			err := c.authenticate(ctx)
			if err != nil {
				return nil, err
			}
			return next(ctx, request)
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			err := c.authenticate(stream.Context())
			if err != nil {
				return err
			}
			return next(server, stream)
		}),
	}
}

// authenticate takes gNMI's username and password metadata, or Basic authorization.
func (c Config) authenticate(ctx context.Context) error {
	want, err := c.password()
	if err != nil {
		return status.Error(codes.Unavailable, "the agent cannot read its --auth.password-file; restore the file")
	}
	get := func(key string) string { return append(metadata.ValueFromIncomingContext(ctx, key), "")[0] }
	user, password, basic := (&http.Request{Header: http.Header{"Authorization": {get("authorization")}}}).BasicAuth()
	if !basic {
		user, password = get("username"), get("password")
	}
	if same(user, c.Username)&same(password, want) == 0 {
		return status.Error(codes.Unauthenticated, "wrong or missing user name or password")
	}
	return nil
}

// same gives 1 or 0, in a time that tells nothing of either text.
func same(a, b string) int {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:])
}
