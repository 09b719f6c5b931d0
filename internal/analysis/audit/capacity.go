package audit

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"railscope/fabric"
)

// Capacity is the bandwidth of a leaf, or of the leaves of a rail or plane.
type Capacity struct {
	// Scope is leaf, rail or plane.
	Scope, Name string
	// Built counts every known link, and Now those that are not down.
	Built, Now Bandwidth
	// Unmeasured counts links whose speed is unknown, which add nothing.
	Unmeasured int
}

// Bandwidth is in bit/s, towards the hosts and towards the spines.
type Bandwidth struct{ Down, Up float64 }

// Oversubscription is 1 for a leaf that can carry all of its hosts' traffic, and NaN without uplinks.
func (b Bandwidth) Oversubscription() float64 {
	if b.Up == 0 {
		return math.NaN()
	}
	return b.Down / b.Up
}

// Capacities lists each plane, rail and leaf.
func Capacities(s *Snapshot) []Capacity {
	sums := map[[2]string]Capacity{}
	for _, p := range Links(s) {
		far := s.Topology.Port(p.Peer)
		if p.Role != fabric.Leaf || far.Role == fabric.Leaf {
			continue
		}
		for _, key := range [][2]string{{"plane", p.Plane.String()}, {"rail", p.Rail.String()}, {"leaf", p.Device}} {
			if key[1] == "" {
				continue
			}
			c, speed := sums[key], s.Speed(p)
			c.Scope, c.Name = key[0], key[1]
			c.Built.add(far.Role, speed)
			if speed == 0 {
				c.Unmeasured++
			}
			if !s.IsDown(p) {
				c.Now.add(far.Role, speed)
			}
			sums[key] = c
		}
	}
	scopes := []string{"plane", "rail", "leaf"}
	return slices.SortedFunc(maps.Values(sums), func(x, y Capacity) int {
		return cmp.Or(slices.Index(scopes, x.Scope)-slices.Index(scopes, y.Scope), fabric.CompareNames(x.Name, y.Name))
	})
}

func (b *Bandwidth) add(facing fabric.Role, speed float64) {
	if facing == fabric.Host {
		b.Down += speed
	} else {
		b.Up += speed
	}
}
