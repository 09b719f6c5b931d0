package gnmi

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"railscope/internal/access"
)

// A fixed window caps what a stream holds while the collector is busy; gRPC would grow it
// to 16 MiB. It also ends the pings that measure bandwidth, which some switches count against us.
const (
	streamWindowBytes = 128 << 10
	connWindowBytes   = 1 << 20
	writeBufferBytes  = 4 << 10
)

// A connection is one TCP connection. It is dialled here and never by gRPC, which would
// redial on its own schedule and reduce errors to text.
type connection struct {
	*grpc.ClientConn
	socket net.Conn
}

func (c connection) close() {
	_ = c.ClientConn.Close()
	_ = c.socket.Close() // in case gRPC never took it
}

func (c *Client) connect(ctx context.Context) (connection, error) {
	socket, err := c.dial(ctx)
	if err != nil {
		return connection{}, err
	}
	unused := make(chan net.Conn, 1)
	unused <- socket
	close(unused)
	security := insecure.NewCredentials()
	if !c.cfg.Access.Plaintext {
		security = alreadyTLS{security}
	}
	conn, err := grpc.NewClient("passthrough:///target",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if socket, ok := <-unused; ok {
				return socket, nil
			}
			return nil, errors.New("the connection was closed")
		}),
		grpc.WithAuthority(c.cfg.Address),
		grpc.WithTransportCredentials(security),
		grpc.WithUserAgent("railscope"),
		grpc.WithDisableRetry(),
		grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(streamWindowBytes),
		grpc.WithStaticConnWindowSize(connWindowBytes),
		grpc.WithWriteBufferSize(writeBufferBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes), grpc.ForceCodecV2(newCodec())))
	if err != nil {
		_ = socket.Close()
	}
	return connection{conn, socket}, err
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	config, err := c.cfg.Access.TLSConfig()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()
	socket, err := c.cfg.Dial(ctx, c.cfg.Address)
	if err != nil || config == nil {
		return socket, access.Explain(err)
	}
	config.NextProtos = []string{"h2"}
	if config.ServerName == "" {
		if config.ServerName, _, err = net.SplitHostPort(c.cfg.Address); err != nil {
			config.ServerName = c.cfg.Address
		}
	}
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, c.explainHandshake(err)
	}
	return secured, nil
}

func (c *Client) explainHandshake(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return c.noAnswer()
	}
	if mentions(err, "EOF", "connection reset", "broken pipe") {
		return fmt.Errorf("the target hung up during the TLS handshake (%w); if it speaks plain text, enable TLS there or set plaintext: true", err)
	}
	return access.Explain(err)
}

// alreadyTLS tells gRPC that the socket is secure, so that requests say https.
type alreadyTLS struct {
	credentials.TransportCredentials
}

func (alreadyTLS) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}

func (a alreadyTLS) Clone() credentials.TransportCredentials { return a }

// withLogin adds both forms of credentials: gNMI's own, and the Basic header that Cumulus 5.13 alone reads.
func withLogin(ctx context.Context, user, password string) context.Context {
	if user == "" {
		return ctx
	}
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Basic "+basicToken(user, password))
	if strings.ContainsFunc(user+password, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ctx // gRPC refuses to send such metadata
	}
	return metadata.AppendToOutgoingContext(ctx, "username", user, "password", password)
}

func basicToken(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
