package collector

import (
	"errors"
	"fmt"
	"net/http"

	"railscope/fabric"
	"railscope/internal/api"
	"railscope/internal/shard"
)

func (c Config) validateShards() error {
	if !c.Shards.Enabled {
		return c.Shards.Validate()
	}
	if c.Store.URL == "" {
		return errors.New("shards need a database that all collectors reach; set store.url to a PostgreSQL one")
	}
	for _, t := range c.Targets {
		if t = t.withDefaults(); t.Source == "local" || t.Source == "otlp" || t.DialOut {
			return fmt.Errorf("target %.60s cannot move between shards, since it is local, pushes OTLP or dials out; "+
				"read it with gnmi, nvue, agent or scrape, or turn shards off", t.Name)
		}
	}
	if len(c.Web.Users) > 0 && c.Shards.Peers.PasswordFile+c.Shards.Peers.PasswordEnv == "" {
		return errors.New("shards: the collectors need a login to read from each other; " +
			"set shards.username and shards.password_file to those of one of web.users who can read")
	}
	return c.Shards.Validate()
}

func (c *Collector) addShards(config Config) (err error) {
	if !config.Shards.Enabled {
		return shard.Dissolve(config.DataDir, c.store)
	}
	scheme := "http://"
	if config.Web.TLS.CertFile != "" {
		scheme = "https://"
	}
	c.shard, err = shard.New(config.Shards, shard.Deps{
		Store: c.store, History: c.history, Normalizer: c.normalizer, DataDir: config.DataDir, Log: c.log,
		Listening: scheme + c.listener.Addr().String(), Observe: c.observe, ShowIncidents: c.showIncidents, Abandon: c.abandonTargets,
		Read: func(facts *fabric.Facts) {
			c.reloading.Lock()
			defer c.reloading.Unlock()
			c.readTargets(facts)
		},
	})
	if err != nil {
		return config.mistake(err)
	}
	c.router.Handle("GET "+shard.StreamPath, api.Read, c.shard)
	c.registry.MustRegister(c.shard)
	c.parts = append(c.parts, c.shard)
	return nil
}

// leads reports whether this collector is the one that diagnoses and acts for the site.
func (c *Collector) leads() bool { return c.shard == nil || c.shard.Leads() }

func (c *Collector) readElsewhere(device string) bool {
	return c.shard != nil && c.shard.ReadElsewhere(device)
}

func (c *Collector) handler() http.Handler {
	if c.shard == nil {
		return c.router
	}
	return c.shard.Front(c.router)
}

func kindsOf(targets []target) map[string]shard.Kind {
	kinds := map[string]shard.Kind{}
	for _, t := range targets {
		kinds[t.Name] = kinds[t.Name] || t.Source == "agent" || t.Source == "scrape"
	}
	return kinds
}
