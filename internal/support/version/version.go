// Package version tells which build of railscope is running.
package version

import "runtime/debug"

// version is set with -ldflags "-X railscope/internal/support/version.version=v1.2.3".
var version string

// String gives the version set at link time, else the one that the Go tool recorded, else "devel".
func String() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
