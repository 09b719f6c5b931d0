package actions

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Mode says whether schedulers are acted on.
type Mode string

// The modes. DryRun decides and records all that Enforce would, and changes nothing.
// Publish shows health where a scheduler can, and holds no node.
const (
	Off     Mode = "off"
	DryRun  Mode = "dry_run"
	Publish Mode = "publish"
	Enforce Mode = "enforce"
)

// largestShare keeps any setting from letting one fault, or one bug, empty a cluster.
const largestShare = 0.5

// Config is the policy. The zero value does nothing.
type Config struct {
	Mode Mode `yaml:"mode"`
	// MaxShare caps the share of each cluster's nodes that are held at once. One node is always allowed.
	MaxShare float64 `yaml:"max_share"`
	// CleanTraffic is what a link has to carry each way, as time at line rate, to prove a repair.
	CleanTraffic time.Duration `yaml:"clean_traffic"`
	// A node that is held RepeatLimit times within RepeatWindow is a repeat offender.
	RepeatLimit  int           `yaml:"repeat_limit"`
	RepeatWindow time.Duration `yaml:"repeat_window"`
}

// Validate reports the first mistake.
func (c Config) Validate() error {
	c = c.withDefaults()
	switch {
	case c.Mode != Off && c.Mode != DryRun && c.Mode != Publish && c.Mode != Enforce:
		return fmt.Errorf("health.actions.mode: %.20q is unknown; use off, dry_run, publish or enforce", c.Mode)
	case !(c.MaxShare > 0 && c.MaxShare <= largestShare):
		return fmt.Errorf("health.actions.max_share: %v is out of range; use a share up to %v, such as 0.05 for 5%% of the nodes", c.MaxShare, largestShare)
	case c.CleanTraffic < 0 || c.RepeatLimit < 0 || c.RepeatWindow < 0:
		return errors.New("health.actions: clean_traffic, repeat_limit and repeat_window cannot be negative; leave one out for its default")
	}
	return nil
}

func (c Config) withDefaults() Config {
	return Config{
		Mode: cmp.Or(c.Mode, Off), MaxShare: cmp.Or(c.MaxShare, 0.05), CleanTraffic: cmp.Or(c.CleanTraffic, 10*time.Second),
		RepeatLimit: cmp.Or(c.RepeatLimit, 3), RepeatWindow: cmp.Or(c.RepeatWindow, 24*time.Hour),
	}
}

func (c Config) limit(nodes int) int {
	const rounding = 1e-9 // 0.29 × 100 falls just short of 29
	return max(1, int(c.MaxShare*float64(nodes)+rounding))
}
