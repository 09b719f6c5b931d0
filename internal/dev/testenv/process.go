package testenv

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"railscope/internal/dev/testenv/freeport"
)

// patience is how long anything may take on a loaded machine.
const patience = time.Minute

var client = &http.Client{Timeout: patience}

// Program finds a program that a script in .ci/servers installed, or else one on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	installed := filepath.Join(cmp.Or(os.Getenv("RAILSCOPE_SERVERS"), "/var/tmp/railscope-servers"), "bin", name)
	for _, candidate := range []string{installed, name} {
		path, err := exec.LookPath(candidate)
		if err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed: run .ci/install-servers, or put it on PATH", name)
	return ""
}

// FreeAddress returns a loopback address on which nothing listens, for a program that cannot be handed a socket.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := freeport.Address()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// Eventually calls check until it returns nil. After a minute it fails the test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", patience, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Serve runs a server until the test ends, and returns once readyURL answers 200.
// The server's output is shown if the test fails.
func Serve(t testing.TB, readyURL, program string, args ...string) {
	t.Helper()
	name := filepath.Base(program)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdout, command.Stderr = log, log
	err = command.Start()
	if err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // it ends by being killed; an earlier end is reported below
		close(exited)
	}()
	t.Cleanup(func() {
		<-exited
		output, err := os.ReadFile(log.Name())
		if err == nil && t.Failed() {
			t.Logf("%s said:\n%s", name, output)
		}
	})

	Eventually(t, func() error {
		select {
		case <-exited:
			t.Fatalf("%s ended before it was ready: %s", name, command.ProcessState)
		default:
		}
		return ready(readyURL)
	})
}

func ready(url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, response.Status)
	}
	return nil
}
