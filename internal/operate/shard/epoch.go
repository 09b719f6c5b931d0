package shard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"railscope/internal/support/wait"
	"railscope/store"
)

// update changes the state, on disk first. Only one goroutine at a time changes each of its fields.
func (s *Shard) update(change func(*state)) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	next := s.current()
	change(&next)
	err := next.save(s.DataDir)
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	return err
}

func (s *Shard) current() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// warn logs a failure when it begins or changes. A nil err ends it.
func (s *Shard) warn(ctx context.Context, what string, err error) {
	if err == nil || ctx.Err() != nil {
		s.warnings.Delete(what)
		return
	}
	before, _ := s.warnings.Swap(what, err.Error())
	if before != err.Error() {
		s.Log.Warn(what, "error", err)
	}
}

// join returns true once the collector has an epoch, and false when ctx ends.
func (s *Shard) join(ctx context.Context) bool {
	for s.current().Epoch == 0 {
		attempt, cancel := context.WithTimeout(ctx, 2*s.beat())
		var epoch store.Epoch
		// The store sets the schema up, and says why if it cannot.
		err := s.History.Check(attempt)
		if err == nil {
			epoch, err = s.leases.Join(attempt, s.url)
			s.warn(ctx, "cannot join the shards", err)
		}
		cancel()
		if err == nil {
			s.Store.SetEpoch(epoch)
			s.warn(ctx, "cannot note the leases", s.update(func(st *state) { *st = state{Epoch: epoch} }))
			s.Log.Info("joined the shards", "url", s.url, "epoch", epoch)
			continue
		}
		running := wait.For(ctx, min(s.beat(), time.Second))
		if !running {
			return false
		}
	}
	return ctx.Err() == nil
}

// serveEpoch renews until ctx or the epoch ends. Devices move on another goroutine, since that waits for the spool.
func (s *Shard) serveEpoch(ctx context.Context, afterBeat func()) {
	var mover sync.WaitGroup
	moving, stopMoving := context.WithCancel(ctx)
	renewed := make(chan struct{}, 1)
	mover.Go(func() { s.keepBalanced(moving, renewed) })
	var err error
	for first, next := true, time.Now(); wait.For(ctx, time.Until(next)); first = false {
		next = time.Now().Add(s.beat())
		err = s.renew(ctx)
		if errors.Is(err, store.ErrSuperseded) {
			break
		}
		s.warn(ctx, "cannot renew the leases; this collector keeps reading its devices", err)
		afterBeat()
		if first {
			s.Read(nil)
		}
		if err == nil && len(renewed) == 0 {
			renewed <- struct{}{}
		}
	}
	stopMoving()
	mover.Wait()
	if errors.Is(err, store.ErrSuperseded) {
		s.Log.Warn("this collector starts over, and its unstored rows are discarded, since its successors cover that time", "reason", err)
		s.ended.Add(1)
		s.warn(ctx, "cannot note the leases", s.update(func(st *state) { *st = state{} }))
		s.Abandon()
		s.mu.Lock()
		s.outvoted, s.owners = false, nil
		s.mu.Unlock()
	}
}

func (s *Shard) renew(ctx context.Context) error {
	was, began := s.current(), time.Now()
	attempt, cancel := context.WithTimeout(ctx, 2*s.beat())
	defer cancel()
	roster, err := s.leases.Renew(attempt, store.Member{Epoch: was.Epoch, URL: s.url})
	if err == nil && (roster.Leader != was.Leader || !slices.Equal(roster.Members, was.Members)) {
		s.warn(ctx, "cannot note the leases", s.update(func(st *state) { st.Members, st.Leader, st.SeenAt = roster.Members, roster.Leader, roster.Time }))
		s.Log.Info("the shards have changed", "collectors", len(roster.Members), "leading", roster.Leader == was.Epoch)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.owners, s.state.SeenAt, s.outvoted = roster.Owners, roster.Time, false
	}
	s.outvoted = s.outvoted || errors.Is(err, store.ErrSuperseded)
	if s.outvoted {
		return store.ErrSuperseded
	}
	s.triedAt = began
	return err
}

// Leave hands all devices over at once, after Run has returned and the last rows are spooled. It reports
// whether other collectors remain. After an error the leases stand, for a restart or until they run out.
func (s *Shard) Leave(ctx context.Context) (othersRemain bool, err error) {
	epoch := s.current().Epoch
	err = s.Store.Settle(ctx)
	if err != nil {
		return true, err
	}
	err = s.update(func(st *state) { *st = state{} })
	if err != nil {
		return true, err
	}
	return s.leases.Leave(ctx, epoch)
}
