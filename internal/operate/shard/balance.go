package shard

import (
	"context"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/store"
)

const (
	// movesABeat bounds the devices that one collector takes or gives up at a time.
	movesABeat = 2000
	// firstMove is the beat at which a new member takes devices: others may be starting with it.
	firstMove = 2
	// overdueBeats is how long a free device is left to the member whose turn it is.
	overdueBeats = 2 * renewalsPerLease
)

// moves is what one member should do next.
type moves struct{ claim, release []string }

// plan shares each kind of device out evenly, and moves as few as it can. Every member works it out
// alike, so that they go for different free devices. overdue are those that nobody has come for.
func plan(self store.Epoch, members []store.Member, owners map[string]store.Epoch, wanted map[string]Kind, overdue map[string]bool) (m moves) {
	for device, owner := range owners {
		if _, ok := wanted[device]; !ok && owner == self {
			m.release = append(m.release, device)
		}
	}
	names := slices.SortedFunc(maps.Keys(wanted), fabric.CompareNames)
	for _, kind := range []Kind{Switch, Host} {
		held, total := map[store.Epoch][]string{}, 0
		for _, name := range names {
			if wanted[name] == kind {
				held[owners[name]] = append(held[owners[name]], name)
				total++
			}
		}
		free := held[0]
		for i, member := range members {
			share := (total + len(members) - 1 - i) / len(members)
			own := held[member.Epoch]
			taken := free[:min(len(free), max(0, share-len(own)))]
			free = free[len(taken):]
			if member.Epoch == self {
				m.claim, m.release = append(m.claim, taken...), append(m.release, own[min(share, len(own)):]...)
			} else {
				m.claim = append(m.claim, slices.DeleteFunc(slices.Clone(taken), func(name string) bool { return !overdue[name] })...)
			}
		}
	}
	if len(m.claim) > 0 {
		m.release = nil // it is no time to free more
	}
	return moves{m.claim[:min(len(m.claim), movesABeat)], m.release[:min(len(m.release), movesABeat)]}
}

// keepBalanced moves devices after each renewal.
func (s *Shard) keepBalanced(ctx context.Context, renewed <-chan struct{}) {
	freeFor := map[string]int{}
	for beats := 1; ; beats++ {
		select {
		case <-ctx.Done():
			return
		case <-renewed:
		}
		s.mu.Lock()
		st, owners, wanted := s.state, s.owners, s.wanted
		s.mu.Unlock()
		overdue, stillFree := map[string]bool{}, map[string]int{}
		for name := range wanted {
			if owners[name] == 0 {
				stillFree[name] = freeFor[name] + 1
				overdue[name] = stillFree[name] > overdueBeats
			}
		}
		freeFor = stillFree
		if beats >= firstMove {
			s.warn(ctx, "cannot move devices between collectors", s.move(ctx, st, owners, plan(st.Epoch, st.Members, owners, wanted, overdue)))
		}
	}
}

// move also finishes what a fault or a restart has interrupted: it takes up any device that is leased but not read.
func (s *Shard) move(ctx context.Context, st state, owners map[string]store.Epoch, m moves) error {
	for name, owner := range owners {
		if owner == st.Epoch && !st.Devices[name] && !slices.Contains(m.release, name) {
			m.claim = append(m.claim, name)
		}
	}
	if len(m.release) > 0 {
		err := s.release(ctx, st.Epoch, m.release)
		if err != nil {
			return err
		}
	}
	if len(m.claim) == 0 {
		return nil
	}
	leased, err := s.leases.Claim(ctx, st.Epoch, m.claim)
	if err != nil {
		return err
	}
	held := s.current().Devices
	leased = slices.DeleteFunc(leased, func(name string) bool { return held[name] })
	if len(leased) == 0 {
		return nil
	}
	return s.adopt(ctx, leased)
}

func (s *Shard) hold(devices []string, held bool) error {
	next := map[string]bool{}
	maps.Copy(next, s.current().Devices)
	for _, name := range devices {
		next[name] = true
		if !held {
			delete(next, name)
		}
	}
	return s.update(func(st *state) { st.Devices = next })
}

// release stores every row of some devices before their leases go, so that the next owner starts exactly there.
func (s *Shard) release(ctx context.Context, epoch store.Epoch, devices []string) error {
	err := s.Store.Settle(ctx)
	if err != nil { // nobody would read the devices while a backlog drains
		return err
	}
	err = s.hold(devices, false)
	s.Read(nil)
	if err != nil {
		return err
	}
	err = s.Store.Settle(ctx)
	if err != nil {
		return err
	}
	s.Log.Info("handing devices over", "devices", len(devices))
	return s.leases.Release(ctx, epoch, devices)
}

// adopt copies the saved values of leased devices into the spool, and starts reading them.
func (s *Shard) adopt(ctx context.Context, devices []string) error {
	err := s.Store.Settle(ctx)
	if err != nil { // it may hold rows of a handover that was interrupted
		return err
	}
	saved, err := s.leases.Saved(ctx, devices)
	if err != nil {
		return err
	}
	facts, err := s.History.Facts(ctx, 0, devices...)
	if err != nil {
		return err
	}
	err = s.Store.AppendLeased(&fabric.Batch{Saved: saved})
	if err != nil {
		return err
	}
	err = s.Store.Settle(ctx)
	if err != nil {
		return err
	}
	err = s.hold(devices, true)
	s.Read(facts)
	s.Log.Info("took devices over", "devices", len(devices))
	return err
}
