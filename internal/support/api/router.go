package api

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

// Route is a pattern of net/http, such as "GET /api/v1/jobs/{job}", and what it needs.
type Route struct {
	Pattern string
	Needs   Permission
}

// Write is a request that changed something, or tried to.
type Write struct {
	User, From, Method, Path string
	Status                   int
}

// Router serves routes to those who may use them. Add all routes before serving.
type Router struct {
	mux      *http.ServeMux
	routes   []Route
	config   atomic.Pointer[Config]
	onWrite  func(Write)
	refusals refusalLog
}

// NewRouter returns a Router without routes. onWrite hears of each permitted request that is not a read.
func NewRouter(config Config, onWrite func(Write)) *Router {
	router := &Router{mux: http.NewServeMux(), onWrite: onWrite}
	router.SetConfig(config)
	return router
}

// LogRefusals reports requests whose credentials are wrong or allow too little. Call it before serving.
func (router *Router) LogRefusals(log *slog.Logger) { router.refusals.log = log }

// SetConfig applies reloaded users.
func (router *Router) SetConfig(config Config) { router.config.Store(&config) }

// Routes lists every route.
func (router *Router) Routes() []Route { return router.routes }

type userKey struct{}

// UserOf names who made a request: "anonymous" while no users are configured.
func UserOf(r *http.Request) string {
	name, _ := r.Context().Value(userKey{}).(string)
	return name
}

// Handle adds a route. Browsers cannot make it change anything from another site's page.
func (router *Router) Handle(pattern string, needs Permission, handler http.Handler) {
	router.routes = append(router.routes, Route{pattern, needs})
	router.mux.Handle(pattern, http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := router.admit(r, needs)
		if err != nil {
			if err.Status == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", `Basic realm="railscope", charset="UTF-8"`)
			}
			router.refusals.note(r, err.Status)
			WriteError(w, err)
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), userKey{}, user))
		if r.Method == http.MethodGet || r.Method == http.MethodHead || needs == Read {
			handler.ServeHTTP(w, r)
			return
		}
		recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		handler.ServeHTTP(recorder, r)
		router.onWrite(Write{User: user, From: r.RemoteAddr, Method: r.Method, Path: r.URL.EscapedPath(), Status: recorder.status})
	})))
}

func (router *Router) admit(r *http.Request, needs Permission) (string, *Error) {
	config := router.config.Load()
	switch {
	case needs == Public:
		return "anonymous", nil
	case len(config.Users) > 0:
	case r.TLS != nil && len(r.TLS.VerifiedChains) > 0:
		return r.TLS.PeerCertificates[0].Subject.CommonName, nil
	case !config.AllowUnauthenticated && !config.isOwnName(r.Host):
		// A page on another site could otherwise point its own name at loopback and read the fabric.
		return "", Errorf(http.StatusMisdirectedRequest, "the collector is not known by this name; use its address, or set web.external_url")
	default:
		return "anonymous", nil
	}
	user := config.authenticate(r)
	if user == nil {
		return "", Errorf(http.StatusUnauthorized, "give the name and password of one of web.users, or the password as a bearer token")
	}
	if !slices.Contains(user.Can, needs) {
		return "", Errorf(http.StatusForbidden, "user %s cannot %s; add that to its list in web.users", user.Name, needs)
	}
	return user.Name, nil
}

func (c Config) isOwnName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	external, err := url.Parse(c.ExternalURL)
	return net.ParseIP(host) != nil || !strings.Contains(host, ".") || err == nil && strings.EqualFold(external.Hostname(), host)
}

func (router *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	router.mux.ServeHTTP(w, r)
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
