package store

import (
	"testing"

	"railscope/fabric"
)

func TestSettleEndsAlthoughRowsKeepComing(t *testing.T) {
	h := openHistory(t, Config{})
	add := func(end fabric.Time) {
		batch := rows(sent(host1, end, 1))
		h.must(h.Append(&batch))
	}
	add(minute)
	// The clock is read inside each write, so every write leaves another row waiting.
	later := fabric.Time(1)
	h.now = func() fabric.Time {
		later++
		if later > 100 {
			t.Fatal("Settle chases rows that came after it")
		}
		add(later * minute)
		return t0
	}
	h.must(h.Settle(h.ctx))
	h.expect("SELECT count(*) FROM port_samples", "1")
}
