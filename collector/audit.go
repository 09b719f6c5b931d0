package collector

type auditConfig struct{}

func (c auditConfig) validate() error { return nil }

func (c *Collector) addAudit(Config) error { return nil }
