//go:build servers

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"railscope/internal/dev/testenv"
)

// deployStart runs a program as a container engine would, with only the given environment. It returns a way to kill it.
func deployStart(t *testing.T, env []string, program string, args ...string) (kill func()) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	deployMust(t, err)
	defer log.Close()
	command := exec.Command(program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = t.TempDir(), append([]string{}, env...), log, log
	deployMust(t, command.Start())
	kill = sync.OnceFunc(func() {
		_ = command.Process.Kill() // it may have ended already
		_ = command.Wait()
	})
	t.Cleanup(func() {
		kill()
		if t.Failed() {
			said := deployRead(t, log.Name())
			t.Logf("%s said:\n%s", filepath.Base(program), said[max(0, len(said)-3000):])
		}
	})
	return kill
}

// deployClient checks no certificate, like the kubelet's probes.
var deployClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// deployAwait waits for an answer that has a status and holds a text.
func deployAwait(t *testing.T, method, url, token string, status int, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
		deployMust(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := deployClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode != status || !strings.Contains(string(body), text) {
			return fmt.Errorf("%s answers %s, want %d with %q: %.500s", url, response.Status, status, text, body)
		}
		return err
	})
}

func deployCount(t *testing.T, address, query string) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	deployMust(t, err)
	defer conn.Close(t.Context())
	deployMust(t, conn.QueryRow(t.Context(), query).Scan(&n))
	return n
}
