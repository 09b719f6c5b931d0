package collector

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"railscope/fabric"
)

// nicReleaseKind marks the notes that tell the collector which reads a host that its lost NICs are released.
const nicReleaseKind = "nic_release"

// releaseNICs stops missing the NICs that a host has lost, and names them.
func (c *Collector) releaseNICs(host, by string) (ports []string) {
	for _, p := range c.normalizer.Site().Topology.Device(host) {
		if p.Lost {
			ports = append(ports, p.Port)
		}
	}
	if ports == nil {
		return nil
	}
	now := fabric.Now()
	c.normalizer.ReleaseNICs(host, now)
	c.log.Info("released lost NICs", "node", host, "ports", ports, "by", by)
	c.Add(&fabric.Batch{Notes: []fabric.Note{{
		Kind: nicReleaseKind, ID: rand.Text(), Interval: fabric.Interval{Start: now, End: now},
		Author: by, Subject: host, Text: "Released without " + strings.Join(ports, ", ") + ".",
	}}})
	return ports
}

// readNICReleases applies recent releases: those that another collector took, or that a crash cut short.
func (c *Collector) readNICReleases(ctx context.Context) error {
	if !slices.ContainsFunc(c.normalizer.Site().Topology.Ports(), func(p fabric.Port) bool { return p.Lost }) {
		return nil
	}
	notes, err := c.notes(ctx, nicReleaseKind, fabric.Now()-fabric.Hour)
	for _, note := range notes {
		c.normalizer.ReleaseNICs(note.Subject, note.Start)
	}
	return err
}
