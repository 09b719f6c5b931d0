package profile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"railscope/fabric"
	"railscope/internal/support/strictyaml"
)

// A group is leaves that share the start of their path, and some defaults.
type group struct {
	Under    string        `yaml:"under"`
	Evidence string        `yaml:"evidence"`
	Refresh  time.Duration `yaml:"refresh"`
	When     Conditions    `yaml:"when"`
	Unless   Conditions    `yaml:"unless"`
	// Leaves stays a node, because the order of its keys matters.
	Leaves yaml.Node `yaml:"leaves"`
}

func parse(data []byte) (*Profile, error) {
	p := &Profile{byLength: map[int][]*Rule{}}
	err := strictyaml.Unmarshal(data, p)
	if err != nil {
		return nil, err
	}
	if p.Name == "" || len(p.Sources) == 0 {
		return nil, errors.New("a profile needs a name and its sources, such as `name: example` and `sources: [gnmi]`")
	}
	p.ignorePorts, err = wholeNames("ignore_ports", p.IgnorePorts)
	if err != nil {
		return nil, err
	}
	p.onlyPorts, err = wholeNames("only_ports", p.OnlyPorts)
	if err != nil {
		return nil, err
	}
	for i, s := range p.Subscriptions {
		p.Subscriptions[i].path, err = fabric.ParsePath(s.Path)
		if err != nil {
			return nil, err
		}
	}
	for _, g := range p.Groups {
		err := p.addGroup(g)
		if err != nil {
			return nil, err
		}
	}
	return p, oneOf("encoding", p.Encoding, "", "proto", "json_ietf", "json")
}

func (p *Profile) addGroup(g group) error {
	leaves := strictyaml.Follow(&g.Leaves)
	if leaves.Kind != yaml.MappingNode {
		return fmt.Errorf("the rules under %q have no leaves; add a mapping from path to counter", g.Under)
	}
	for i := 0; i < len(leaves.Content); i += 2 {
		key := leaves.Content[i]
		rule, err := parseLeaf(strictyaml.Follow(leaves.Content[i+1]))
		if err != nil {
			return err
		}
		rule.Profile = p.Name
		rule.Evidence, rule.Refresh = cmp.Or(rule.Evidence, g.Evidence), cmp.Or(rule.Refresh, g.Refresh, p.Refresh)
		if !rule.Conditional() {
			rule.When, rule.Unless = g.When, g.Unless
		}
		err = rule.compile(strings.TrimSuffix(g.Under, "/") + "/" + strings.TrimPrefix(key.Value, "/"))
		if err != nil {
			return fmt.Errorf("line %d: %w", key.Line, err)
		}
		p.rules = append(p.rules, rule)
		p.byLength[len(rule.pattern)] = append(p.byLength[len(rule.pattern)], rule)
	}
	return nil
}

func parseLeaf(node *yaml.Node) (*Rule, error) {
	if node.Kind != yaml.ScalarNode {
		rule := new(Rule)
		return rule, strictyaml.Decode(node, rule)
	}
	if node.Value == "ignore" {
		return &Rule{ignore: true}, nil
	}
	if _, ok := fabric.CounterNamed(node.Value); ok {
		return &Rule{CounterName: node.Value}, nil
	}
	return &Rule{Fact: fabric.FactName(node.Value)}, nil
}
