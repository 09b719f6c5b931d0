package profile

import (
	"cmp"
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"railscope/fabric"
	"railscope/internal/site/source"
	"railscope/internal/support/strictyaml"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// generic is the gNMI profile of a device that nothing else claims.
const generic = "openconfig"

// Set is the profiles in use.
type Set struct {
	profiles []*Profile
	checksum uint32
}

var builtinSet = sync.OnceValue(func() *Set {
	set, err := Load()
	if err != nil {
		panic(err) // a test loads the embedded files
	}
	return set
})

// Builtin returns the profiles that ship with railscope.
func Builtin() *Set { return builtinSet() }

// Load returns the built-in profiles and those in files, which replace any of the same name.
func Load(files ...string) (*Set, error) {
	set := new(Set)
	embedded, _ := fs.Glob(builtin, "builtin/*.yaml") // the pattern is valid
	for i, name := range append(embedded, files...) {
		read := builtin.ReadFile
		if i >= len(embedded) {
			read = strictyaml.ReadFile
		}
		data, err := read(name)
		if err == nil {
			err = set.add(data)
		}
		if err != nil {
			return nil, fmt.Errorf("profile %s: %w", name, err)
		}
	}
	return set, set.link()
}

func (s *Set) add(data []byte) error {
	p, err := parse(data)
	if err != nil {
		return err
	}
	for _, sub := range p.Subscriptions {
		if sub.Poll && sub.OnChange {
			return fmt.Errorf("the subscription to %s has both poll and on_change; remove one", sub.Path)
		}
	}
	s.checksum = crc32.Update(s.checksum, crc32.IEEETable, data)
	s.profiles = append(slices.DeleteFunc(s.profiles, func(old *Profile) bool { return old.Name == p.Name }), p)
	return nil
}

func (s *Set) link() (err error) {
	for _, p := range s.profiles {
		if p.Extends == "" {
			continue
		}
		p.parent, err = s.Named(p.Extends)
		if err != nil {
			return fmt.Errorf("profile %s extends: %w", p.Name, err)
		}
		for ancestor := p.parent; ancestor != nil; ancestor = ancestor.parent {
			if ancestor == p {
				return fmt.Errorf("profile %s extends itself; give it a name of its own", p.Name)
			}
		}
	}
	// Until a vendor is detected, the generic rules and then those of the best-known vendor come first.
	rank := func(p *Profile) int { return slices.Index([]string{"cumulus", generic}, p.Name) }
	slices.SortStableFunc(s.profiles, func(a, b *Profile) int { return cmp.Compare(rank(b), rank(a)) })
	return nil
}

// Checksum changes when a file that the set was loaded from does.
func (s *Set) Checksum() uint32 { return s.checksum }

// All lists every profile.
func (s *Set) All() []*Profile { return s.profiles }

// Named finds one profile.
func (s *Set) Named(name string) (*Profile, error) {
	var names []string
	for _, p := range s.profiles {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	slices.Sort(names)
	return nil, fmt.Errorf("there is no profile %q; use one of %s, or leave it out to have it detected", name, strings.Join(names, ", "))
}

// Selection is the profiles that may apply to one device, the likeliest first. It is not safe for concurrent use.
type Selection struct {
	candidates []*Profile
	settled    bool
}

// Select starts from the named profile, or else from all that serve the source. An empty source means any.
// A gNMI server may be our own agent, so host profiles are candidates for gnmi too.
func (s *Set) Select(from, name string) (*Selection, error) {
	if name != "" {
		p, err := s.Named(name)
		return &Selection{candidates: []*Profile{p}, settled: true}, err
	}
	var candidates, last []*Profile
	for _, p := range s.profiles {
		if from == "" || slices.Contains(p.Sources, from) {
			candidates = append(candidates, p)
		} else if from == source.GNMI && slices.Contains(p.Sources, source.Agent) {
			last = append(last, p)
		}
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("no profile serves the source %q; add one under profiles", from)
	}
	return &Selection{candidates: append(candidates, last...)}, nil
}

// Profile is the best choice so far.
func (s *Selection) Profile() *Profile { return s.candidates[0] }

func (s *Selection) choose(i int) {
	chosen := s.candidates[i]
	s.candidates, s.settled = slices.Insert(slices.Delete(s.candidates, i, i+1), 0, chosen), true
}

// DetectModels chooses by the YANG models that a device offers.
func (s *Selection) DetectModels(models []string) {
	offered := strings.ToLower(strings.Join(models, "\n"))
	for i, p := range s.candidates {
		if !s.settled && slices.ContainsFunc(p.Detect.Models, func(m string) bool { return strings.Contains(offered, strings.ToLower(m)) }) {
			s.choose(i)
		}
	}
}

// Match finds what a path means, and which profile says so. A telling path settles the choice.
func (s *Selection) Match(path fabric.Path) (Match, *Profile) {
	if !s.settled {
		if i := slices.IndexFunc(s.candidates, func(p *Profile) bool { return anyMatches(p.Detect.Paths, path) }); i >= 0 {
			s.choose(i)
		}
	}
	for _, p := range s.candidates {
		if m, ok := p.Match(path); ok {
			return m, p
		}
	}
	return Match{}, nil
}
