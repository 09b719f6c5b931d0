package shard

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"railscope/internal/support/api"
)

const (
	// forwardedHeader keeps two collectors that each take the other for the leader from passing a request to and fro.
	forwardedHeader = "Railscope-Forwarded"
	// partialHeader marks an answer whose live values cover only the answering collector's devices.
	partialHeader = "Railscope-Partial"
)

// Front passes requests to the leader, which checks their credentials. Metrics, probes, profiles and reloads
// stay with local. While there is no leader, local answers reads too, and writes are refused.
func (s *Shard) Front(local http.Handler) http.Handler {
	withoutLeader := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			w.Header().Set(partialHeader, "true")
			local.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "5")
		api.WriteError(w, api.Errorf(http.StatusServiceUnavailable, "the collector that leads does not answer; try again in %v", s.cfg.Lease))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		leader, leads := s.leader()
		switch {
		case leads || r.URL.Path == "/metrics" || strings.HasPrefix(r.URL.Path, "/-/") || strings.HasPrefix(r.URL.Path, "/debug/"):
			local.ServeHTTP(w, r)
		case leader == nil || r.Header.Get(forwardedHeader) != "":
			withoutLeader(w, r)
		default:
			(&httputil.ReverseProxy{
				Transport: s.transport,
				Rewrite: func(p *httputil.ProxyRequest) {
					p.SetURL(leader)
					p.Out.Host = p.In.Host // the leader compares it with the request's origin
					p.Out.Header.Set(forwardedHeader, "true")
				},
				ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { withoutLeader(w, r) },
			}).ServeHTTP(w, r)
		}
	})
}

// leader returns the leader's URL if that is another collector, and one that is being heard.
func (s *Shard) leader() (other *url.URL, self bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.peers[s.state.Leader]; p.fresh() {
		other, _ = url.Parse(p.URL) // a stream has come from it
	}
	return other, s.leads()
}
