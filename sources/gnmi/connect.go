package gnmi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"railscope/internal/support/access"
	"railscope/sources/gnmi/internal/h2"
)

const maxHeaderBytes = 64 << 10

// connect opens one HTTP/2 connection. It sends no keepalive pings, which some switches count against a client.
func (c *Client) connect(ctx context.Context) (*http.ClientConn, error) {
	socket, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	// The socket is secured already, so net/http is told that it is plain. Servers without ALPN then work too.
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return h2.Batch(socket), nil },
		Protocols:              new(http.Protocols),
		HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: h2.StreamWindowBytes, MaxReadFrameSize: readBufferBytes},
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	conn, err := transport.NewClientConn(ctx, "http", "target:80")
	if err != nil {
		_ = socket.Close()
		return nil, broken(ctx, err)
	}
	return conn, nil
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
		config.ServerName, _, err = net.SplitHostPort(c.cfg.Address)
		if err != nil {
			config.ServerName = c.cfg.Address
		}
	}
	secured := tls.Client(socket, config)
	err = secured.HandshakeContext(ctx)
	if err != nil {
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

// requestHeader has both forms of credentials: gNMI's own, and the Basic header that Cumulus 5.13 alone reads.
func (c *Config) requestHeader(password string) http.Header {
	header := http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}, "User-Agent": {"railscope"}}
	if c.Gzip {
		// A server in Go compresses if the request is compressed, and one on gRPC's C core if that is accepted.
		header.Set("Grpc-Encoding", "gzip")
		header.Set("Grpc-Accept-Encoding", "gzip")
	}
	user := c.Access.Username
	if user == "" {
		return header
	}
	header.Set("Authorization", "Basic "+access.BasicToken(user, password))
	if !strings.ContainsFunc(user+password, func(r rune) bool { return r < ' ' || r > '~' }) { // gRPC allows no other text
		header.Set("Username", user)
		header.Set("Password", password)
	}
	return header
}
