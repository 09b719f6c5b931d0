package shard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"railscope/fabric"
	"railscope/store"
)

var errCutOff = errors.New("no route to the database")

// fakeDatabase keeps leases as store.Leases promises to. That promise is tested on PostgreSQL, in package store.
type fakeDatabase struct {
	mu      sync.Mutex
	joined  store.Epoch
	members []*fakeMember
	leader  store.Epoch
	owners  map[string]store.Epoch
}

type fakeMember struct {
	store.Member
	renewedAt, steadySince time.Time
}

func (d *fakeDatabase) member(epoch store.Epoch) *fakeMember {
	i := slices.IndexFunc(d.members, func(m *fakeMember) bool { return m.Epoch == epoch })
	if i < 0 {
		return nil
	}
	return d.members[i]
}

func (d *fakeDatabase) end(epoch store.Epoch) {
	d.members = slices.DeleteFunc(d.members, func(m *fakeMember) bool { return m.Epoch == epoch })
	maps.DeleteFunc(d.owners, func(_ string, owner store.Epoch) bool { return owner == epoch })
	if d.leader == epoch {
		d.leader = 0
	}
}

// connection is one collector's way to the database. It is that collector's Leases, Spool and History.
type connection struct {
	*fakeDatabase
	cutOff bool
	// unstored has the devices whose last rows are in the spool, and early those that were released before they were stored.
	unstored, early []string
}

func (c *connection) do(statement func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cutOff {
		return errCutOff
	}
	return statement()
}

func (c *connection) Join(_ context.Context, url string) (epoch store.Epoch, err error) {
	err = c.do(func() error {
		c.joined++
		epoch = c.joined
		c.members = append(c.members, &fakeMember{store.Member{Epoch: epoch, URL: url}, time.Now(), time.Now()})
		return nil
	})
	return epoch, err
}

func (c *connection) Renew(_ context.Context, self store.Member) (roster store.Roster, err error) {
	err = c.do(func() error {
		own := c.member(self.Epoch)
		if own == nil {
			return store.ErrSuperseded
		}
		if time.Since(own.renewedAt) > testLease/2 {
			own.steadySince = time.Now()
		}
		own.renewedAt = time.Now()
		for _, m := range slices.Clone(c.members) {
			if time.Since(own.steadySince) > testLease && time.Since(m.renewedAt) > testLease {
				c.end(m.Epoch)
			}
		}
		if c.leader == 0 {
			c.leader = self.Epoch
		}
		roster = store.Roster{Time: fabric.Now(), Leader: c.leader, Owners: maps.Clone(c.owners)}
		for _, m := range c.members {
			roster.Members = append(roster.Members, m.Member)
		}
		return nil
	})
	return roster, err
}

func (c *connection) Claim(_ context.Context, epoch store.Epoch, devices []string) (held []string, err error) {
	err = c.do(func() error {
		for _, name := range devices {
			if c.owners[name] == 0 && c.member(epoch) != nil {
				c.owners[name] = epoch
			}
			if c.owners[name] == epoch {
				held = append(held, name)
			}
		}
		return nil
	})
	return held, err
}

func (c *connection) Release(_ context.Context, epoch store.Epoch, devices []string) error {
	return c.do(func() error {
		for _, name := range devices {
			if slices.Contains(c.unstored, name) {
				c.early = append(c.early, name)
			}
			if c.owners[name] == epoch {
				delete(c.owners, name)
			}
		}
		return nil
	})
}

func (c *connection) Leave(_ context.Context, epoch store.Epoch) (othersRemain bool, err error) {
	err = c.do(func() error {
		c.end(epoch)
		othersRemain = len(c.members) > 0
		return nil
	})
	return othersRemain, err
}

func (c *connection) Settle(context.Context) error {
	return c.do(func() error {
		c.unstored = nil
		return nil
	})
}

func (c *connection) Check(context.Context) error { return c.do(func() error { return nil }) }

func (c *connection) Saved(ctx context.Context, _ []string) ([]fabric.Saved, error) {
	return nil, c.Check(ctx)
}

func (c *connection) Facts(ctx context.Context, _ fabric.Time, _ ...string) (*fabric.Facts, error) {
	return nil, c.Check(ctx)
}

func (*connection) SetEpoch(store.Epoch)             {}
func (*connection) AppendLeased(*fabric.Batch) error { return nil }
func (*connection) Stats() store.Stats               { return store.Stats{} }
