package fabric

// Incident is one cause of trouble, with all that it affected.
type Incident struct {
	// ID is safe in a URL, and is the same when the same telemetry is diagnosed again.
	ID   string       `json:"id"`
	Kind IncidentKind `json:"kind"`
	// PortID is the root cause.
	PortID
	Peer  PortID `json:"peer,omitzero"`
	Rail  Index  `json:"rail"`
	Plane Index  `json:"plane"`
	Queue Index  `json:"queue"`
	Interval
	// InHost says that the cause lies inside the server named by Device, not in the network.
	InHost bool `json:"in_host"`
	// Confidence runs from 0 to 1.
	Confidence float64  `json:"confidence"`
	Summary    string   `json:"summary"`
	Evidence   []string `json:"evidence"`
	NextCheck  string   `json:"next_check"`
	// Path is the tree along which pauses spread from the root.
	Path []Hop `json:"path"`
	// Victims are the ports that suffered from the cause without being it.
	Victims []PortID `json:"victims"`
	// Suspects rank the other possible roots, where counters cannot single one out.
	Suspects []PortID `json:"suspects,omitempty"`
	// Jobs are the job IDs of the runs affected, and Runs their run IDs in the same order.
	Jobs []string `json:"jobs"`
	Runs []string `json:"runs"`
	// Aggressor is the run whose traffic most likely caused congestion.
	Aggressor string `json:"aggressor_run_id,omitempty"`
	// RecoverySeconds is how long traffic took to recover from a lost link or plane, or 0 if unknown.
	RecoverySeconds float64 `json:"recovery_seconds,omitempty"`
	// Planned marks an incident inside a maintenance window.
	Planned bool `json:"planned"`
	// Harmless says that the speed of each of its jobs was measured while it lasted, and that none was seen to lose any.
	Harmless bool `json:"harmless"`
	// Window is the telemetry that the diagnosis rests on. Nil leaves the stored one as it is.
	Window []Trace `json:"window,omitempty"`
}

// Hop is one link of a pause tree: From paused To.
type Hop struct {
	From PortID `json:"from"`
	To   PortID `json:"to"`
	// Depth is 0 for the links nearest to the root.
	Depth       int     `json:"depth"`
	PausedShare float64 `json:"paused_share"`
}

// Trace is one signal of one port at full resolution.
type Trace struct {
	PortID
	Signal string `json:"signal"`
	// Start is when the first value's step begins, and Step is in milliseconds.
	Start Time  `json:"start_time"`
	Step  int64 `json:"step_ms"`
	// Values are never negative but for -1, which means not measured.
	Values []float32 `json:"values"`
}
