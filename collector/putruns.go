package collector

import "railscope/fabric"

// PutRuns adds runs that no configured scheduler gives, or replaces those with the same ID.
func (c *Collector) PutRuns(runs ...fabric.Run) { c.normalizer.PutRuns(runs...) }

// PutRuns adds runs beside those of the job file, or replaces those with the same ID.
func (b *Backfill) PutRuns(runs ...fabric.Run) { b.normalizer.PutRuns(runs...) }
