package collector

type healthConfig struct{}

func (c healthConfig) validate() error { return nil }

func (c *Collector) addHealth(Config) error { return nil }
