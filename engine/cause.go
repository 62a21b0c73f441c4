package engine

import (
	"iter"

	"lagwatch/offsets"
)

type cause uint8

const (
	causeNone cause = iota
	causeDataLoss
	causeOpenTransaction
	causeNoMembers
	causeStalled
	causeStuckPartition
	causeUnknown
)

var causeNames = [...]string{
	causeNone: "none", causeDataLoss: "data_loss", causeOpenTransaction: "open_transaction", causeNoMembers: "no_members",
	causeStalled: "stalled", causeStuckPartition: "stuck_partition", causeUnknown: "unknown",
}

func (c cause) String() string { return causeNames[c] }

// patience is how long records may wait, or a partition stand still, before it needs explaining.
const patience = 30 * second

// causes are tried in order.
var causes = []struct {
	cause cause
	fits  func(g *group, now instant) bool
}{
	{causeDataLoss, losesData},
	{causeOpenTransaction, waitsForTransaction},
	{causeNoMembers, lostItsMembers},
	{causeStalled, isStalled},
	{causeStuckPartition, hasStuckPartition},
}

// liesIn picks the partitions of the causes that lie in particular places.
var liesIn = map[cause]func(*position) bool{
	causeDataLoss:        (*position).hasLost,
	causeOpenTransaction: (*position).isBlocked,
	causeStuckPartition:  (*position).standsStill,
}

// diagnose names the cause of a group that was just measured.
func (g *group) diagnose(now instant) cause {
	if unwell := g.reading.lagAge >= patience.seconds() || losesData(g, now) || lostItsMembers(g, now); !unwell {
		return causeNone
	}
	for _, c := range causes {
		if c.fits(g, now) {
			g.causeFitAt = now
			return c.cause
		}
	}
	// A consumer that has just come back needs a while before its rate shows that it drains.
	if draining := g.reading.consumeRate > g.reading.produceRate || now-g.causeFitAt < rateWindow; draining && g.cause != causeNone {
		return g.cause
	}
	return causeUnknown
}

func losesData(g *group, _ instant) bool { return g.reading.lost > 0 }

func waitsForTransaction(g *group, _ instant) bool {
	return g.count((*position).isBlocked) > 0 && g.count(func(p *position) bool { return p.isLate() && !p.isBlocked() }) == 0
}

func lostItsMembers(g *group, _ instant) bool {
	return g.hadMembers && len(g.members) == 0 && g.reading.lag > 0
}

// isStalled does not fit when records wait on just one of several partitions: the rest
// stand still only because they have nothing to read.
func isStalled(g *group, now instant) bool {
	advancing := g.count(func(p *position) bool { return now-p.advancedAt < patience })
	waiting := g.count(func(p *position) bool { return p.reading.lag > 0 })
	return g.isSettled(now) && advancing == 0 && (waiting > 1 || g.reading.partitions == 1)
}

// hasStuckPartition needs each owner to show, on another partition, that it is alive and well.
func hasStuckPartition(g *group, now instant) bool {
	type tally struct{ stuck, well int }
	owners := map[*offsets.Member]tally{}
	for _, p := range g.watched() {
		t := owners[p.owner]
		switch {
		case p.standsStill():
			t.stuck++
		case p.isLate():
			return false
		default:
			t.well++
		}
		owners[p.owner] = t
	}
	for _, t := range owners {
		if t.stuck > 1 && t.well == 0 {
			return false
		}
	}
	return g.isSettled(now) && g.count((*position).standsStill) > 0
}

// isSettled gives members that have just joined the time to make their first commit.
func (g *group) isSettled(now instant) bool { return now-g.membersAt >= patience }

func (p *position) hasLost() bool { return p.reading.lost > 0 }

func (p *position) isLate() bool { return p.reading.lagAge >= patience.seconds() }

func (p *position) standsStill() bool { return p.reading.stalledFor >= patience.seconds() }

func (p *position) isBlocked() bool {
	l := p.log
	// The offset just before the stable one can be a marker, which a consumer need not commit.
	return l.stable < l.end && p.offset >= l.stable-1 && p.offset < l.end && l.ends.last().at-l.stableAt >= patience
}

// watched yields the positions that count towards the group's signals.
func (g *group) watched() iter.Seq2[*subscription, *position] {
	return func(yield func(*subscription, *position) bool) {
		for _, s := range g.topics {
			for _, p := range s.positions {
				if !s.abandoned && p.placed() && p.log.known() && !yield(s, p) {
					return
				}
			}
		}
	}
}

func (g *group) count(is func(*position) bool) (n int) {
	for _, p := range g.watched() {
		if is(p) {
			n++
		}
	}
	return n
}
