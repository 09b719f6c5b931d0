package fabric

// Traits are all that the rest of railscope knows of a kind of incident. None has a default: only Includes may be left out.
type Traits struct {
	Kind   IncidentKind
	Family Family
	Extent Extent
	Rejoin Rejoin
	// Includes is a milder kind of the same family, which an incident of this kind does not go back to.
	Includes IncidentKind

	Layer   Layer
	Link    LinkEffect
	Traffic TrafficEffect

	Impact Impact
	Reach  Reach
	Health HealthEffect
	Blame  Blame
	Repair RepairProof

	// Words complete "slowed by …", ahead of the root port.
	Words string
	// Alert names the alert rule and its runbook, and Advice is the alert's description.
	Alert, Advice string
}

// LosesLink reports whether the link is down, for good or now and then.
func (t Traits) LosesLink() bool { return t.Link == LinkGoesDown || t.Link == LinkFlaps }

// LosesRoute reports whether routing has to do without the link.
func (t Traits) LosesRoute() bool { return t.LosesLink() || t.Link == LinkUnrouted }

// IsBypassed reports whether routing goes round the cause once it has converged.
func (t Traits) IsBypassed() bool { return t.Impact == StallUnlessRedundant }

// LosesPlane reports whether many links of a plane go down together.
func (t Traits) LosesPlane() bool { return t.Link == LinkGoesDown && t.Extent == OnePlane }

// Family groups the kinds that one cause may be taken for as its evidence grows. Incident IDs hash its number, so add new ones last.
type Family uint8

// The values of Family.
const (
	FamilyNICPause Family = iota + 1
	FamilyCongestion
	FamilyDeadlock
	FamilyDrops
	FamilyWrongQueue
	FamilyImbalance
	FamilyOutage
	FamilyCorruption
	FamilySilentLoss
	FamilyRouting
	FamilyLostNIC
	FamilyDegraded
	FamilyUplinks
)

// Extent is the place within which all findings of a family are one incident.
type Extent uint8

// The values of Extent.
const (
	OneLink Extent = iota + 1
	OneDevice
	OnePlane
)

// Rejoin is how long after its end a cause may return as the same incident.
type Rejoin uint8

// The values of Rejoin.
const (
	RejoinsSoon Rejoin = iota + 1
	RejoinsLate        // as a link that flaps slowly does
)

// Layer is where on a port the cause lies.
type Layer uint8

// The values of Layer.
const (
	RoCEQueue Layer = iota + 1
	WholePort
)

// LinkEffect is what a cause does to its link.
type LinkEffect uint8

// The values of LinkEffect.
const (
	LinkStaysUp LinkEffect = iota + 1
	LinkFlaps
	LinkGoesDown
	LinkUnrouted // it is up, and routing does not use it
	LinkLosesNIC // its host no longer has the port
	LinkSlows    // it is up, below its speed
)

// TrafficEffect is what a cause does to packets.
type TrafficEffect uint8

// The values of TrafficEffect.
const (
	TrafficCongested TrafficEffect = iota + 1 // they queue, and none is lost
	TrafficThrottled                          // a receiver holds them back with pauses
	TrafficBlocked                            // pauses stop them
	TrafficDropped
	TrafficCorrupted // they are lost, and counted as errors
)

// Impact is what a cause does to a job that it touches.
type Impact uint8

// The values of Impact.
const (
	Slowdown Impact = iota + 1
	Stall
	StallUnlessRedundant // it costs only redundancy where both switches have another cable
)

// Reach is which jobs a cause can slow.
type Reach uint8

// The values of Reach.
const (
	OwnPaths   Reach = iota + 1 // those whose traffic meets it
	SharedLeaf                  // also those that share the leaf's buffer and uplinks
)

// HealthEffect is what a cause makes of a verdict.
type HealthEffect uint8

// The values of HealthEffect.
const (
	DegradesLink HealthEffect = iota + 1
	FailsLink
	FailsGroup // the whole rail, plane or leaf fails with the link
)

// Blame is whose health a cause on a link between a host and its leaf counts against.
type Blame uint8

// The values of Blame.
const (
	BlamesCause Blame = iota + 1 // the host's only if the cause is inside it
	BlamesBothEnds
)

// RepairProof is what shows that a cause has gone.
type RepairProof uint8

// The values of RepairProof.
const (
	ProvenIdle      RepairProof = iota + 1
	ProvenByTraffic             // it does not show on an idle link
)
