package collector

import "railscope/store"

type shardsConfig struct{}

func (c shardsConfig) validate(store.Config) error { return nil }

func (c *Collector) addShards(Config) error { return nil }

// leads reports whether this collector is the one that diagnoses and acts for the site.
func (c *Collector) leads() bool { return true }
