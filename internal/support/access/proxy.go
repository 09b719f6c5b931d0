package access

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	socks "golang.org/x/net/proxy"
)

// maxProxyAnswerBytes bounds the header of a proxy's answer.
const maxProxyAnswerBytes = 64 << 10

// Proxy leads connections through a tunnel, so that TLS still ends at the server. The zero Proxy connects
// directly: HTTPS_PROXY and its like are set for the way out of a site, and not for its management network.
type Proxy struct {
	// URL is http://host:port for a proxy that allows CONNECT, or socks5://host:port.
	URL          string `yaml:"url"`
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
}

// Validate checks the settings. It reads no file.
func (p Proxy) Validate() error {
	if p == (Proxy{}) {
		return nil
	}
	if p.Username == "" && p.PasswordFile != "" {
		return errors.New("proxy.password_file is set without a user; set proxy.username")
	}
	_, err := p.parse()
	return err
}

// parse never repeats the URL, which may hold a password.
func (p Proxy) parse() (*url.URL, error) {
	malformed := errors.New("proxy.url is not a proxy's address; write it like http://proxy.example.com:3128 or socks5://jump.example.com:1080")
	address, err := url.Parse(p.URL)
	if err != nil {
		return nil, malformed
	}
	if address.User != nil {
		return nil, errors.New("proxy.url holds credentials; move them to proxy.username and proxy.password_file")
	}
	knownScheme := address.Scheme == "http" || address.Scheme == "socks5" || address.Scheme == "socks5h"
	if !knownScheme || address.Hostname() == "" || address.Port() == "" {
		return nil, malformed
	}
	return address, nil
}

func (p Proxy) password() (string, error) {
	if p.PasswordFile == "" {
		return "", nil
	}
	return ReadSecret("proxy.password_file", p.PasswordFile)
}

// Dial connects to a server, through the proxy if there is one. It suits http.Transport.DialContext.
func (c Config) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.Proxy.URL == "" {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	proxy, err := c.Proxy.parse()
	if err != nil {
		return nil, err
	}
	password, err := c.Proxy.password()
	if err != nil {
		return nil, err
	}
	tunnel := socksTunnel
	if proxy.Scheme == "http" {
		tunnel = connectTunnel
	}
	conn, err := tunnel(ctx, proxy.Host, address, socks.Auth{User: c.Proxy.Username, Password: password})
	if err != nil {
		return nil, fmt.Errorf("through the proxy %s: %w", proxy.Host, err)
	}
	return conn, nil
}

// DialTLS is Dial and a handshake, with the certificates read afresh. It suits http.Transport.DialTLSContext.
func (c Config) DialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	config, err := c.TLSConfig()
	if err != nil {
		return nil, err
	}
	if config == nil {
		return nil, errors.New("plaintext: true contradicts an https address; remove one of them")
	}
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // Dial refuses an address that has no port
	}
	socket, err := c.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	secured := tls.Client(socket, config)
	err = secured.HandshakeContext(ctx)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return secured, nil
}

func socksTunnel(ctx context.Context, proxy, address string, login socks.Auth) (net.Conn, error) {
	auth := &login
	if login.User == "" {
		auth = nil
	}
	dialer, err := socks.SOCKS5("tcp", proxy, auth, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
}

func connectTunnel(ctx context.Context, proxy, address string, login socks.Auth) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", proxy)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	early, err := askToConnect(conn, address, login)
	kept := keep()
	if !kept {
		return nil, fmt.Errorf("no tunnel was opened in time (%w); check that the proxy can reach %s", ctx.Err(), address)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return tunnelConn{conn, io.MultiReader(early, conn)}, nil
}

// askToConnect returns what the server has sent already, as one that speaks HTTP/2 in plain text does.
func askToConnect(conn net.Conn, address string, login socks.Auth) (early io.Reader, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {"railscope"}}}
	if login.User != "" {
		request.Header.Set("Proxy-Authorization", "Basic "+BasicToken(login.User, login.Password))
	}
	err = request.Write(conn)
	if err != nil {
		return nil, err
	}
	answer := bufio.NewReader(io.LimitReader(conn, maxProxyAnswerBytes))
	response, err := http.ReadResponse(answer, request) //nolint:bodyclose // The body is the tunnel.
	switch {
	case err != nil:
		return nil, fmt.Errorf("it did not answer in HTTP (%.100s); check the scheme and port of proxy.url", err.Error())
	case response.StatusCode == http.StatusProxyAuthRequired:
		return nil, errors.New("it refused the credentials (HTTP 407); check proxy.username and proxy.password_file")
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("it opened no tunnel (HTTP %d); check that it allows CONNECT to %s, and can reach it", response.StatusCode, address)
	}
	return io.LimitReader(answer, int64(answer.Buffered())), nil
}

type tunnelConn struct {
	net.Conn
	from io.Reader
}

func (c tunnelConn) Read(p []byte) (int, error) { return c.from.Read(p) }

// BasicToken is the form that credentials take in a Basic authorization header.
func BasicToken(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
