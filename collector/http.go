package collector

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"railscope/fabric"
	"railscope/internal/support/api"
)

func (c *Collector) listen(config Config) error {
	tlsConfig, err := config.Web.TLS.TLSConfig()
	if err != nil {
		return config.mistake(err)
	}
	c.listener, err = net.Listen("tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("%w; stop the program that has this address, or set listen to another", err)
	}
	if tlsConfig != nil {
		c.listener = tls.NewListener(c.listener, tlsConfig)
	}
	c.router.Handle("GET /-/healthy", api.Public, plainText(func() (int, string) { return http.StatusOK, "railscope is healthy" }))
	c.router.Handle("GET /-/ready", api.Public, plainText(func() (int, string) {
		if !c.ready.Load() {
			return http.StatusServiceUnavailable, "railscope is starting or stopping"
		}
		return http.StatusOK, "railscope is ready"
	}))
	reload := plainText(func() (int, string) {
		err := c.Reload()
		if err != nil {
			return http.StatusInternalServerError, "the old configuration keeps running: " + err.Error()
		}
		return http.StatusOK, "reloaded"
	})
	c.router.Handle("POST /-/reload", api.Admin, reload)
	c.router.Handle("PUT /-/reload", api.Admin, reload)
	if config.Web.Profiling {
		c.router.Handle("GET /debug/pprof/", api.Admin, http.HandlerFunc(pprof.Index))
		c.router.Handle("GET /debug/pprof/profile", api.Admin, http.HandlerFunc(pprof.Profile))
	}
	return nil
}

func plainText(answer func() (status int, text string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status, text := answer()
		http.Error(w, text, status)
	})
}

// URL is where the collector can be reached.
func (c *Collector) URL() string {
	config := c.config.Load()
	switch {
	case config.Web.ExternalURL != "":
		return strings.TrimSuffix(config.Web.ExternalURL, "/")
	case config.Web.TLS.CertFile != "":
		return "https://" + c.listener.Addr().String()
	}
	return "http://" + c.listener.Addr().String()
}

func (c *Collector) serve(ctx context.Context) error {
	server := &http.Server{
		Handler: c.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(c.log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(c.listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("the listener failed: %w", err)
	case <-ctx.Done():
	}
	c.ready.Store(false)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	err := server.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}

// logWrite records who changed what. The history gets all but step times, which come with every step.
func (c *Collector) logWrite(write api.Write) {
	c.log.Info("write", "user", write.User, "from", write.From, "method", write.Method, "path", write.Path, "status", write.Status)
	if now := fabric.Now(); write.Status < http.StatusBadRequest && !strings.HasSuffix(write.Path, "/steps") {
		c.Add(&fabric.Batch{Notes: []fabric.Note{{
			Kind: "write", ID: rand.Text(), Interval: fabric.Interval{Start: now, End: now},
			Author: write.User, Subject: write.Path, Text: write.Method + " from " + write.From,
		}}})
	}
}
