package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"railscope/fabric"
	"railscope/store/internal/codec"
)

// Epoch names one collector's unbroken membership among those that share a database. Zero is none.
type Epoch int32

// Member is a collector that shares the database.
type Member struct {
	Epoch Epoch  `json:"epoch"`
	URL   string `json:"url"`
}

// Roster is who holds what.
type Roster struct {
	// Time is the database's, from just before it was read.
	Time fabric.Time
	// Members are in the order in which they joined.
	Members []Member
	Leader  Epoch
	Owners  map[string]Epoch
}

// ErrSuperseded says that an epoch has ended, and its leases with it.
var ErrSuperseded = errors.New("its leases ran out, and were given to other collectors")

// Leases shares devices among collectors. Every change is one statement, so that a collector
// which freezes holds no lock, and every time is the database's. They need PostgreSQL.
type Leases struct {
	querier
	period time.Duration
}

// Leases returns leases that run out after period.
func (s *Store) Leases(period time.Duration) *Leases { return &Leases{querier{s.db, s.db.DB}, period} }

// Join starts an epoch for the collector at url.
func (l *Leases) Join(ctx context.Context, url string) (Epoch, error) {
	epoch := Epoch(1 + rand.Int32N(math.MaxInt32))
	return epoch, l.explain(l.exec(ctx, "INSERT INTO shard_members (epoch, url) VALUES (?, ?)", epoch, url))
}

// Renew extends all leases of an epoch, ends those of members that have stopped renewing, and takes
// the leader's if it is free. It ends none until it has itself renewed steadily for a whole period,
// so after an outage of the database every owner has that long to return.
func (l *Leases) Renew(ctx context.Context, self Member) (Roster, error) {
	var now fabric.Time
	var steady bool
	err := l.get(ctx, fmt.Sprintf(`UPDATE shard_members SET url = ?, renewed_at = now(),
			steady_since = CASE WHEN renewed_at < now() - %[1]s / 2 THEN now() ELSE steady_since END
		WHERE epoch = ? RETURNING (extract(epoch FROM now()) * 1000)::bigint, steady_since <= now() - %[1]s`, l.interval()),
		args{self.URL, self.Epoch}, &now, &steady)
	if err == nil && now == 0 {
		return Roster{}, ErrSuperseded
	}
	if err == nil && steady {
		err = l.expire(ctx, self.Epoch)
	}
	if err == nil {
		err = l.exec(ctx, "INSERT INTO shard_leases (device, epoch) VALUES ('', ?) ON CONFLICT DO NOTHING", self.Epoch)
	}
	if err != nil {
		return Roster{}, l.explain(err)
	}
	roster, err := l.roster(ctx)
	roster.Time = now
	return roster, l.explain(err)
}

func (l *Leases) interval() string { return fmt.Sprintf("interval '%d ms'", l.period.Milliseconds()) }

// expire first ends the sessions of those that have run out: one that froze while writing holds
// locks that every other writer needs. A member that is still locked is left for the next time.
func (l *Leases) expire(ctx context.Context, self Epoch) error {
	// An outage may hold these statements up, so they check again that their sender is steady.
	overdue := fmt.Sprintf(`FROM shard_members WHERE renewed_at < now() - %[1]s AND EXISTS (
		SELECT FROM shard_members WHERE epoch = %[2]d AND renewed_at >= now() - %[1]s / 2 AND steady_since <= now() - %[1]s)`, l.interval(), self)
	return l.execAll(ctx,
		`SELECT pg_terminate_backend(pid, 200) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user
			AND application_name IN (SELECT '`+shardSession+`' || epoch `+overdue+`)`,
		"DELETE FROM shard_members WHERE epoch IN (SELECT epoch "+overdue+" FOR UPDATE SKIP LOCKED)")
}

func (l *Leases) roster(ctx context.Context) (Roster, error) {
	roster := Roster{Owners: map[string]Epoch{}}
	var device string
	var owner Epoch
	err := l.each(ctx, "SELECT device, epoch FROM shard_leases", nil, args{&device, &owner}, func() error {
		roster.Owners[device] = owner
		return nil
	})
	if err != nil {
		return roster, err
	}
	roster.Leader = roster.Owners[""]
	delete(roster.Owners, "")
	roster.Members, err = list(ctx, l.querier, "SELECT epoch, url FROM shard_members ORDER BY seniority", nil,
		func(m *Member) args { return args{&m.Epoch, &m.URL} })
	return roster, err
}

// Claim takes the leases of those devices that have none, and returns all of them that the epoch now holds.
func (l *Leases) Claim(ctx context.Context, epoch Epoch, devices []string) ([]string, error) {
	claimed, err := list(ctx, l.querier, `INSERT INTO shard_leases (device, epoch) SELECT unnest(?::text[]), ?::integer ORDER BY 1
		ON CONFLICT (device) DO UPDATE SET epoch = excluded.epoch WHERE shard_leases.epoch = excluded.epoch RETURNING device`, args{devices, epoch}, itself[string])
	return claimed, l.explain(err)
}

// Release gives leases up. The devices' rows must have been stored first: see Store.Settle.
func (l *Leases) Release(ctx context.Context, epoch Epoch, devices []string) error {
	return l.explain(l.exec(ctx, "DELETE FROM shard_leases WHERE epoch = ? AND device = ANY(?::text[])", epoch, devices))
}

// Leave ends an epoch, and reports whether others stand. Whatever of it is still in the spool will be discarded.
func (l *Leases) Leave(ctx context.Context, epoch Epoch) (othersRemain bool, err error) {
	err = l.exec(ctx, "DELETE FROM shard_members WHERE epoch = ?", epoch)
	if err == nil {
		err = l.get(ctx, "SELECT EXISTS (SELECT FROM shard_members)", nil, &othersRemain)
	}
	return othersRemain, l.explain(err)
}

// Saved returns the values at which the stored rows of some devices end, whoever stored them.
func (l *Leases) Saved(ctx context.Context, devices []string) ([]fabric.Saved, error) {
	var all []fabric.Saved
	var key, value []byte
	err := l.each(ctx, "SELECT series, value FROM shard_saved WHERE device = ANY(?::text[])", args{devices}, args{&key, &value}, func() error {
		saved, err := codec.Saved(key, value)
		all = append(all, saved)
		return err
	})
	return all, l.explain(err)
}
