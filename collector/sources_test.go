package collector

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"railscope/internal/site/source"
	"railscope/normalize/profile"
)

func TestEverySourceIsWhole(t *testing.T) {
	var keys []string
	for field := range reflect.TypeFor[target]().Fields() {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	for _, s := range source.All() {
		_, err := profile.Builtin().Select(s.Name, "")
		if err != nil || openers[s.Name] == nil {
			t.Errorf("%s needs an opener and a profile: %v", s.Name, err)
		}
		for _, key := range s.Keys {
			if !slices.Contains(keys, key) {
				t.Errorf("%s declares the key %s, which no target has", s.Name, key)
			}
		}
	}
	if source.Rank("undeclared") <= source.Rank(source.NVUE) {
		t.Error("an undeclared source outranks a declared one")
	}
}

func TestKeysOfAnotherSourceAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
targets:
- {name: a, address: "127.0.0.1:1", source: nvue, username: u, password_file: password, dial_out: true, suppress_redundant: true}
- {name: b, address: "127.0.0.1:1", suppress_redundant: true, rdma_ports: {mlx5_0: eth0}, local: {infiniband: true}}
`)
	s.write("password", "secret")
	results, err := s.config().Check(t.Context(), time.Minute)
	s.must(err)
	_, _, err = s.config().openTargets(s.logger())
	s.must(err)
	i := slices.IndexFunc(results, func(r CheckResult) bool { return r.Subject == "configuration" })
	if i < 0 || len(results[i].Remedies) != 4 {
		t.Fatalf("check gives %+v", results)
	}
	for _, want := range []string{"(a): dial_out has no effect with source nvue", "(a): suppress_redundant", "(b): local", "(b): rdma_ports"} {
		if !strings.Contains(strings.Join(results[i].Remedies, "\n"), want) || !strings.Contains(s.log.String(), want) {
			t.Errorf("check or the log lacks %q", want)
		}
	}
}
