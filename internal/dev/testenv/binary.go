package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var (
	buildRailscope = sync.OnceValues(func() (string, error) { return build("railscope") })
	buildAgent     = sync.OnceValues(func() (string, error) { return build("railscope-agent") })
)

// Railscope returns the path of the railscope program, built from this checkout.
func Railscope(t testing.TB) string {
	t.Helper()
	return built(t, buildRailscope)
}

// Agent returns the path of the railscope-agent program, built from this checkout.
func Agent(t testing.TB) string {
	t.Helper()
	return built(t, buildAgent)
}

var findCheckout = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout with go env: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(module))), nil
})

// Checkout returns the root of the repository.
func Checkout(t testing.TB) string {
	t.Helper()
	return built(t, findCheckout)
}

func built(t testing.TB, build func() (string, error)) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build writes to a fixed place, so that the tests of all packages share one link step.
func build(name string) (string, error) {
	root, err := findCheckout()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "test", name)
	err = os.MkdirAll(filepath.Dir(path), 0o755)
	if err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	err = lock.Lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()

	command := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/"+name)
	command.Dir, command.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}
