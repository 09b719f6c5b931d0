package shard

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"railscope/internal/support/access"
)

// URLVariable gives a collector's URL where all share one configuration file.
const URLVariable = "RAILSCOPE_SHARD_URL"

const (
	defaultLease = 15 * time.Second
	// renewalsPerLease is how often leases are renewed within their period.
	renewalsPerLease = 5
)

// Config is the shards section of the configuration.
type Config struct {
	Enabled bool `yaml:"enabled"`
	// URL is where the other collectors reach this one. URLVariable overrides it.
	URL   string        `yaml:"url"`
	Lease time.Duration `yaml:"lease"`
	// Peers is how to log in to the other collectors.
	Peers access.Config `yaml:",inline"`
}

// Validate reads no secret and no variable.
func (c Config) Validate() error {
	switch {
	case c.Lease != 0 && (c.Lease < 2*time.Second || c.Lease > 10*time.Minute):
		return fmt.Errorf("shards.lease: %v is out of range; use 2s to 10m", c.Lease)
	case c.Peers.Plaintext:
		return errors.New("shards.plaintext has no use, since each collector's URL says http or https; remove it")
	case c.URL != "":
		return checkURL("shards.url", c.URL)
	}
	return nil
}

func checkURL(from, text string) error {
	u, err := url.Parse(text)
	if err != nil || !access.IsHTTP(u) || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
		return fmt.Errorf("%s is not a collector's address; write it as http://HOST:PORT or https://HOST:PORT, without a password or path", from)
	}
	return nil
}

// advertised is this collector's URL: from the environment, the configuration, or else its listener's.
func (c Config) advertised(listening string) (string, error) {
	if given := cmp.Or(strings.TrimSpace(os.Getenv(URLVariable)), c.URL); given != "" {
		return strings.TrimRight(given, "/"), checkURL(URLVariable, given)
	}
	u, err := url.Parse(listening)
	if err != nil || net.ParseIP(u.Hostname()).IsUnspecified() {
		return "", fmt.Errorf("shards: listen names no single address, so the other collectors cannot find this one; set %s or shards.url", URLVariable)
	}
	return listening, nil
}
