package fabric

// Values holds counters of one scope, in base units. A counter that the device
// does not report is absent, which is not zero. The zero Values has none.
type Values struct {
	known  uint64
	values [maxColumns]float64
}

// Has reports whether c is present.
func (v *Values) Has(c Counter) bool { return v.known&(1<<c.Index()) != 0 }

// Get returns c, and whether it is present.
func (v *Values) Get(c Counter) (float64, bool) { return v.values[c.Index()], v.Has(c) }

// OrZero returns c, for sums in which an absent counter adds nothing.
func (v *Values) OrZero(c Counter) float64 { return v.values[c.Index()] }

// Set makes c present with the value x.
func (v *Values) Set(c Counter, x float64) {
	v.known |= 1 << c.Index()
	v.values[c.Index()] = x
}

// Merge combines a later value x with c, as the kind of c asks.
func (v *Values) Merge(c Counter, x float64) {
	switch old, ok := v.Get(c); {
	case ok && c.Spec().Kind == Increase:
		x += old
	case ok && c.Spec().Kind == Peak:
		x = max(x, old)
	}
	v.Set(c, x)
}

// Empty reports whether no counter is present.
func (v *Values) Empty() bool { return v.known == 0 }

// Equal reports whether both hold the same counters with the same values.
func (v Values) Equal(o Values) bool { return v == o }
