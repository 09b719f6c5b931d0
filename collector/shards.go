package collector

import "railscope/store"

type shardsConfig struct{}

func (c shardsConfig) validate(store.Config) error { return nil }

func (c *Collector) addShards(Config) error { return nil }
