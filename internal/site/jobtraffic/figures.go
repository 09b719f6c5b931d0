package jobtraffic

import (
	"math"

	"railscope/fabric"
)

// Figure is one of the amounts of a fabric.JobSample.
type Figure int

// The figures, in the order in which the spool and the database keep them.
const (
	MeasuredSeconds Figure = iota
	RxBytes
	TxBytes
	PauseRxSeconds
	PauseTxSeconds
	ECNReceived
	CNPSent
	CNPHandled
	Retransmits
	AckTimeouts
	SequenceErrors
	Drops
	FigureCount
)

// Columns names the figures in SQL.
const Columns = "measured_seconds rx_bytes tx_bytes pause_rx_seconds pause_tx_seconds " +
	"ecn_received cnp_sent cnp_handled retransmits ack_timeouts sequence_errors drops"

// Fields gives the place of each figure in a sample.
func Fields(s *fabric.JobSample) [FigureCount]*float64 {
	return [...]*float64{
		MeasuredSeconds: &s.MeasuredSeconds, RxBytes: &s.RxBytes, TxBytes: &s.TxBytes,
		PauseRxSeconds: &s.PauseRxSeconds, PauseTxSeconds: &s.PauseTxSeconds,
		ECNReceived: &s.ECNReceived, CNPSent: &s.CNPSent, CNPHandled: &s.CNPHandled,
		Retransmits: &s.Retransmits, AckTimeouts: &s.AckTimeouts, SequenceErrors: &s.SequenceErrors, Drops: &s.Drops,
	}
}

// IsTime tells seconds from the figures that are whole numbers.
func (f Figure) IsTime() bool {
	return f == MeasuredSeconds || f == PauseRxSeconds || f == PauseTxSeconds
}

// Figures holds NaN where nothing is known.
type Figures [FigureCount]float64

// Unknown returns figures of which none is known.
func Unknown() (f Figures) {
	for i := range f {
		f[i] = math.NaN()
	}
	return f
}

// AddKnown adds x to a total. Either may be NaN, for a figure that nobody reported.
func AddKnown(total *float64, x float64) {
	switch {
	case math.IsNaN(*total):
		*total = x
	case !math.IsNaN(x):
		*total += x
	}
}

// AddShare adds a share of other figures.
func (f *Figures) AddShare(other *Figures, share float64) {
	for i, x := range other {
		AddKnown(&f[i], x*share)
	}
}

// Fill puts the figures into a sample. Time that nothing measured is zero, and not unknown.
func (f Figures) Fill(s *fabric.JobSample) {
	AddKnown(&f[MeasuredSeconds], 0)
	for i, field := range Fields(s) {
		*field = f[i]
	}
}

func (f *Figures) take(figure Figure, v *fabric.Values, c fabric.Counter) {
	x, ok := v.Get(c)
	if ok {
		AddKnown(&f[figure], x)
	}
}
