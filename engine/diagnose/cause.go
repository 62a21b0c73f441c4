package diagnose

import (
	"slices"

	"lagwatch/engine/series"
)

// A Cause is why a group is unhealthy. It is the number of a row in the table of causes.
type Cause uint8

// causes is the one table of causes. They are tried from the top, and the first that fits is named.
// The first row is None, and the last is named when nothing fits, so those two have no check.
//
// A group with a new cause pages as ConsumerFallingBehind, unless rules.d/behind.yaml gives the cause to another rule.
var causes = slices.Concat(
	[]row{{name: "none", advice: noCauseAdvice}},
	logCauses, membershipCauses, failureCauses, trafficCauses, consumerCauses,
	[]row{{
		name:         "unknown",
		isFromRates:  true,
		needsMembers: true,
		evidence:     "None of the causes above fits.",
		advice: fixed("The evidence fits no known cause. Work from the outside in: " +
			"group state, processing logic, client settings, downstream, host, then broker and network."),
	}},
)

// None is the cause of a healthy group.
const None Cause = 0

// unknown is the cause that is named when no other fits.
var unknown = Cause(len(causes) - 1)

// Unassigned is the cause of a group that leaves some of its partitions without a reader.
var Unassigned = Named("unassigned")

// Stalled is the cause of a group none of whose offsets move.
var Stalled = Named("stalled")

var rebalanceLoop = Named("rebalance_loop")

// Failing is the cause of a group that passes its records to its retry or dead-letter topics.
var Failing = Named("failing")

// A row is everything that is particular to one cause.
type row struct {
	name     string
	check    check
	evidence string // what the check looks for, for the manual
	side     Side

	// What it says of the group's capacity.
	pace         Pace
	needsMembers bool // more members may cure it

	// How it replaces another cause, and is replaced.
	overrules    overruling
	isFromRates  bool // nothing but the account of rates tells it from the others of its kind
	isEvent      bool // it is something that happened once, so any cause replaces it once it no longer fits
	losesMembers bool // it can make members crash, so their leaving shows neither a rebalance loop nor a deploy
	staysOnSkip  bool // it stays for a while after the group has jumped over deleted records

	// How it is shown in an alert.
	advice          func(Facts) string // the next step, which never starts with a restart and states nothing that may change
	instead         byFramework        // may be nil
	onFailureTopic  func(Facts) string // in place of either, for a group that is behind on a retry or dead-letter topic; may be nil
	help            Help
	finding         func(Facts) string // what leads to that step; shown only while the cause fits; may be nil
	detail          func(Facts) string // a sentence for the description; shown only while the cause fits; may be nil
	lastingHarm     bool               // catching up does not undo it, so the advice is never to let the group run
	producerAtFault bool               // the alert names the producer's transaction, and none of the group's members
	staircase       bool               // the lag's shape is a staircase
}

// A check says whether the evidence fits a cause. If the cause lies at particular partitions, it also gives those.
type check func(*evidence) (fits bool, at partitions)

// fitsAt is the result of a check that fits if it has found any partition.
func fitsAt(found partitions) (bool, partitions) { return len(found) > 0, found }

// ifLagging makes a check fit only while some partition lags, so that the check can rely on that.
func ifLagging(c check) check {
	return func(ev *evidence) (bool, partitions) {
		if len(ev.lagging) == 0 {
			return false, nil
		}
		return c(ev)
	}
}

// overruling says when a cause replaces one that is lower in the table at once, without having to settle first.
// Only causes that rest on plain facts do. One that is read from rates could be a passing impression.
type overruling uint8

const (
	never overruling = iota
	unlessDraining
	always
)

// Help says which of lagwatch's commands an alert offers.
type Help uint8

// The kinds of help.
const (
	NoHelp Help = iota
	Peek        // at the records where the group stands
	PeekAndSkip
	PeekAtFailures
)

// Help gives the commands that help with the cause.
func (c Cause) Help() Help { return c.row().help }

// A Pace says how the members of a group with some cause work, and so what their speed says of its capacity.
type Pace uint8

// The paces.
const (
	UsualPace  Pace = iota // as fast as they usually can
	SlowedPace             // all alike, but slower than usual
	UnevenPace             // some are held up, or all are from time to time
)

// Pace gives how the members work while the group is not catching up.
func (c Cause) Pace() Pace { return c.row().pace }

// NeedsMembers reports whether more members may cure the cause.
func (c Cause) NeedsMembers() bool { return c.row().needsMembers }

// Causes lists them all in the order in which they are tried, after None.
func Causes() []Cause {
	all := make([]Cause, len(causes))
	for i := range all {
		all[i] = Cause(i)
	}
	return all
}

// Names lists the names of all causes, in the same order.
func Names() (names []string) {
	for _, c := range Causes() {
		names = append(names, c.String())
	}
	return names
}

// Named finds a cause by its name. It gives None for a name that it does not know.
func Named(name string) Cause {
	for i := range causes {
		if causes[i].name == name {
			return Cause(i)
		}
	}
	return None
}

func (c Cause) row() *row { return &causes[c] }

func (c Cause) String() string { return c.row().name }

// Evidence says for the manual when the cause is named.
func (c Cause) Evidence() string { return c.row().evidence }

// ProducerAtFault reports whether an alert should name the producer's transaction, and none of the group's members.
func (c Cause) ProducerAtFault() bool { return c.row().producerAtFault }

// DoesLastingHarm reports whether catching up leaves the fault unmended, as when records are lost.
func (c Cause) DoesLastingHarm() bool { return c.row().lastingHarm }

// ExplainsLossAt reports whether members that began to leave at some time did so for this cause, as they do for a record
// that crashes them. They did not if they left well before the trouble's onset.
func (c Cause) ExplainsLossAt(leftAt, onset series.Timestamp) bool {
	return c.row().losesMembers && onset.Sub(leftAt) < UnhealthyFrom
}

// IsStaircase reports whether the cause gives the lag the shape of a staircase.
func (c Cause) IsStaircase() bool { return c.row().staircase }

// firstFit gives the first cause in the table that fits the evidence, and the partitions at which it lies.
func firstFit(ev *evidence) (Cause, partitions) {
	for c := None + 1; c < unknown; c++ {
		if fits, at := c.row().check(ev); fits {
			return c, at
		}
	}
	return unknown, nil
}
