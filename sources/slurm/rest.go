package slurm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/sources/internal/scheduler"
)

// Versions of the API, as the N of v0.0.N. Each release serves three or four, and adds one.
const (
	newestKnownVersion = 45
	oldestVersion      = 37
	futureVersions     = 10
	// firstTypedQueries takes Unix times, and has to be asked for a job's earlier runs.
	firstTypedQueries = 40
	firstWithStates   = 40
)

var errNoSuchPath = errors.New("slurmrestd does not serve that")

// rest asks slurmrestd.
type rest struct {
	base, socket        string
	username, tokenFile string
	trust               access.Config
	// version is zero until it has been found.
	version atomic.Int32
}

func newREST(cfg Config) (*rest, error) {
	r := &rest{username: cfg.Username, tokenFile: cfg.TokenFile, trust: access.Config{TLS: cfg.TLS}}
	address, err := url.Parse(cfg.URL)
	switch {
	case err == nil && address.Scheme == "unix" && address.Host == "" && address.Path+address.Opaque != "":
		r.base, r.socket = "http://localhost", address.Path+address.Opaque
	case err != nil || !access.IsHTTP(address) || address.User != nil || address.RawQuery != "":
		return nil, errors.New("url is not slurmrestd's address; write http://HOST:PORT, https://HOST:PORT or unix:/PATH, with credentials in token_file")
	default:
		r.base = strings.TrimRight(cfg.URL, "/")
	}
	if address.Scheme != "https" && cfg.TLS != (access.TLS{}) {
		return nil, errors.New("tls is set but url is not https; correct one of them")
	}
	return r, r.trust.Validate()
}

func (r *rest) jobs(ctx context.Context) (reply, error) {
	answer, err := r.ask(ctx, func(version int) string { return path("slurm", version, "jobs") }, nil)
	return listing(answer, answer.hasJobs, err)
}

func (r *rest) states(ctx context.Context) (states []string, err error) {
	version := int(r.version.Load())
	if version == 0 {
		version, err = r.findVersion(ctx)
		if err != nil {
			return nil, err
		}
		r.version.Store(int32(version))
	}
	if version < firstWithStates {
		return nil, errNoSuchPath
	}
	response, err := r.send(ctx, path("slurm", version, "jobs/state/"), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Jobs []struct {
			ID    string `json:"job_id"`
			State flags
		}
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&answer)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil, cmp.Or(err, errors.New(response.Status))
	}
	for _, j := range answer.Jobs {
		if !j.State.has("pending") {
			states = append(states, fmt.Sprint(j.ID, j.State))
		}
	}
	return states, nil
}

func (r *rest) nodes(ctx context.Context) (reply, error) {
	answer, err := r.ask(ctx, func(version int) string { return path("slurm", version, "nodes") }, nil)
	return listing(answer, answer.hasNodes, err)
}

func (r *rest) accounting(ctx context.Context, since fabric.Time, jobID string) (reply, error) {
	answer, err := r.ask(ctx, func(version int) string {
		query := url.Values{"skip_steps": {"true"}, "start_time": {relative(since)}}
		if version >= firstTypedQueries {
			query.Set("start_time", strconv.FormatInt(int64(since/fabric.Second), 10))
			query.Set("show_duplicates", "true")
			query.Set("disable_truncate_usage_time", "true")
		}
		if jobID != "" {
			query.Set("step", jobID)
		}
		return path("slurmdb", version, "jobs?"+query.Encode())
	}, nil)
	if errors.Is(err, errNoSuchPath) {
		return answer, errNoAccounting
	}
	return listing(answer, answer.hasJobs, err)
}

func (r *rest) setState(ctx context.Context, node, state, reason string) error {
	body, err := json.Marshal(struct {
		State  []string `json:"state"`
		Reason string   `json:"reason,omitempty"`
	}{[]string{state}, reason})
	if err == nil {
		_, err = r.ask(ctx, func(version int) string { return path("slurm", version, "node/"+url.PathEscape(node)) }, body)
	}
	return err
}

func path(api string, version int, resource string) string {
	return fmt.Sprintf("/%s/v0.0.%d/%s", api, version, resource)
}

// ask looks for the version again when a path is gone, as after an upgrade.
func (r *rest) ask(ctx context.Context, pathFor func(version int) string, body []byte) (reply, error) {
	if known := r.version.Load(); known != 0 {
		answer, err := r.request(ctx, pathFor(int(known)), body)
		if !errors.Is(err, errNoSuchPath) {
			return answer, err
		}
	}
	version, err := r.findVersion(ctx)
	if err != nil {
		return reply{}, err
	}
	r.version.Store(int32(version))
	return r.request(ctx, pathFor(version), body)
}

// findVersion prefers the newest version that we know, and failing all of those takes the oldest that we do not.
func (r *rest) findVersion(ctx context.Context) (int, error) {
	var versions []int
	for version := newestKnownVersion; version >= oldestVersion; version-- {
		versions = append(versions, version)
	}
	for ahead := range futureVersions {
		versions = append(versions, newestKnownVersion+1+ahead)
	}
	for _, version := range versions {
		_, err := r.request(ctx, path("slurm", version, "ping"), nil)
		if !errors.Is(err, errNoSuchPath) {
			return version, err
		}
	}
	return 0, errors.New("the server at url has no version of Slurm's API; check that it is slurmrestd, and that url has no path too many")
}

func (r *rest) request(ctx context.Context, path string, body []byte) (reply, error) {
	response, err := r.send(ctx, path, body)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	start := new(head)
	answer, err := decode(io.TeeReader(response.Body, start), maxReplyBytes)
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && (err != nil || len(answer.failures) == 0):
		return answer, errNoSuchPath
	case status == http.StatusMethodNotAllowed:
		return answer, errors.New("slurmrestd cannot change nodes before Slurm 23.02; use Slurm's commands, by leaving out url")
	case status == http.StatusOK || len(answer.failures) > 0:
		return answer, cmp.Or(answer.failed(), err)
	}
	return answer, fmt.Errorf("slurmrestd answers %s: %s; check url, username and token_file", response.Status, scheduler.Line(string(*start), 200))
}

// send reads the token and the certificates each time, since both are replaced while we run.
func (r *rest) send(ctx context.Context, path string, body []byte) (*http.Response, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if r.username != "" {
		request.Header.Set("X-SLURM-USER-NAME", r.username)
	}
	if r.tokenFile != "" {
		token, err := access.ReadSecret("token_file", r.tokenFile)
		if err != nil {
			return nil, err
		}
		// "scontrol token" prints it as a shell assignment.
		request.Header.Set("X-SLURM-USER-TOKEN", strings.TrimPrefix(strings.TrimSpace(token), "SLURM_JWT="))
	}
	transport := &http.Transport{DisableKeepAlives: true}
	transport.TLSClientConfig, err = r.trust.TLSConfig()
	if err != nil {
		return nil, err
	}
	if r.socket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", r.socket)
		}
	}
	// Not through http.Client, which would follow a redirect and take the token along.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("slurmrestd: %w", access.Explain(err))
	}
	return response, nil
}
