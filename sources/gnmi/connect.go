package gnmi

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"railscope/internal/access"
)

const (
	// streamWindowBytes caps what a stream holds while the collector is busy.
	streamWindowBytes = 128 << 10
	maxHeaderBytes    = 64 << 10
)

// A connection is one HTTP/2 connection. It never redials, and sends no pings, which some switches count against a client.
type connection struct {
	*http.ClientConn
	origin *url.URL
	header http.Header
}

func (s *session) connect(ctx context.Context) (connection, error) {
	socket, err := s.dial(ctx)
	if err != nil {
		return connection{}, err
	}
	// The socket is secured already, so net/http is told that it is plain. Servers without ALPN then work too.
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return joinFrames(batchCredit(socket)), nil },
		Protocols:              new(http.Protocols),
		HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindowBytes, MaxReadFrameSize: readBufferBytes},
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	conn, err := transport.NewClientConn(ctx, "http", "target:80")
	if err != nil {
		_ = socket.Close()
		return connection{}, broken(ctx, err)
	}
	origin := &url.URL{Scheme: "https", Host: s.cfg.Address, Path: "/"}
	if s.cfg.Access.Plaintext {
		origin.Scheme = "http"
	}
	return connection{conn, origin, requestHeader(s.cfg.Access.Username, s.password)}, nil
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

// requestHeader has both forms of credentials: gNMI's own, and the Basic header that Cumulus 5.13 alone reads.
func requestHeader(user, password string) http.Header {
	header := http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}, "User-Agent": {"railscope"}}
	if user == "" {
		return header
	}
	header.Set("Authorization", "Basic "+basicToken(user, password))
	if !strings.ContainsFunc(user+password, func(r rune) bool { return r < ' ' || r > '~' }) { // gRPC allows no other text
		header.Set("Username", user)
		header.Set("Password", password)
	}
	return header
}

func basicToken(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
