package access

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// greetingProxy plays a proxy and the server behind it, whose first words come with the proxy's answer.
func greetingProxy(t *testing.T) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpyaWdodA==":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect || r.Host != "leaf01.invalid:9339":
			w.WriteHeader(http.StatusForbidden)
		default:
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhello ")
			_, _ = io.CopyN(conn, conn, 5)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestAnHTTPProxy(t *testing.T) {
	url, dir := greetingProxy(t), t.TempDir()
	talk := func(password, address string) string {
		proxy := Proxy{URL: url, Username: "user", PasswordFile: write(t, filepath.Join(dir, "password"), []byte(password))}
		conn, err := Config{Proxy: proxy}.Dial(t.Context(), "tcp", address)
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "again")
		said, _ := io.ReadAll(conn)
		return string(said)
	}
	for want, got := range map[string]string{
		"hello again":                           talk("right\n", "leaf01.invalid:9339"),
		"check proxy.username":                  talk("wrong", "leaf01.invalid:9339"),
		"allows CONNECT to leaf01.invalid:8765": talk("right", "leaf01.invalid:8765"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASilentProxyIsGivenUp(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, scheme := range []string{"http://", "socks5://"} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := Config{Proxy: Proxy{URL: scheme + silent.Addr().String()}}.Dial(ctx, "tcp", "leaf01.invalid:9339")
		cancel()
		if err == nil || !strings.Contains(err.Error(), "through the proxy "+silent.Addr().String()) {
			t.Errorf("%s: got %v", scheme, err)
		}
	}
}

func TestProxySettings(t *testing.T) {
	for proxy, want := range map[Proxy]string{
		{URL: "HTTP://proxy:3128/"}:                   "",
		{URL: "socks5h://[::1]:1080"}:                 "",
		{URL: "proxy:3128"}:                           "write it like",
		{URL: "http://proxy"}:                         "write it like",
		{Username: "user"}:                            "write it like",
		{URL: "http://user:s3cret@proxy:3128"}:        "move them to proxy.username",
		{URL: "http://user:s3cret%@proxy:3128"}:       "write it like",
		{URL: "http://proxy:3128", PasswordFile: "f"}: "set proxy.username",
	} {
		err := proxy.Validate()
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%+v: got %v, want %q", proxy, err, want)
		}
	}
}
