// Package testenv finds what tests need from outside the repository: real device output and real servers.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Shared returns a path under the folder of captures and traces that RAILSCOPE_SHARED names.
// Their licences keep them out of the repository, so without the variable the test is skipped.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	root := os.Getenv("RAILSCOPE_SHARED")
	if root == "" {
		t.Skip("set RAILSCOPE_SHARED to the folder that holds captures/ and traces/")
	}
	return filepath.Join(append([]string{root}, parts...)...)
}

// Capture returns the content of a file of real device output, such as "mlx5/sysfs-h100-host.txt".
func Capture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Shared(t, "captures", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
