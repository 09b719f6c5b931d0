package collector

func (c *Collector) addWeb(Config) error { return nil }
