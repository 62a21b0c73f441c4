package engine

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// A resolution says how an alert ended. It is the value of the annotation of that name.
type resolution string

const (
	recovered resolution = "recovered" // its records were read
	skipped   resolution = "skipped"   // the group jumped over records
	truncated resolution = "truncated" // the log lost the records that were waiting
	expected  resolution = "expected"  // its lag is now known to be normal
	removed   resolution = "removed"   // its subject or its rule has gone
)

// A writeOff is lag that went away without its records being read.
// An alert that one has helped to end does not say that its group has recovered.
type writeOff struct {
	kind      writeOffKind
	at        series.Timestamp
	topic     string
	records   int64
	successor string // of a topic that was left, if another group has taken it over
}

type writeOffKind uint8

// These are in the order in which they are preferred as the reason why an alert ended.
const (
	offsetsReset writeOffKind = iota
	lostJumpedOver
	topicLeft
	offsetsDeleted
	// From here on, a write-off counts only if the alert began to clear with it.
	logCut
	logOvertook
	redeclared
	learned
)

const (
	maxWriteOffs = 32
	// Write-offs of one kind and topic that are this close together are one.
	oneWriteOffWithin = 10 * time.Second
)

func (g *group) writeOff(w writeOff) {
	if !g.hasAlerts() && w.kind != offsetsReset { // a reset has an alert of its own, which is yet to fire
		return
	}
	for i := range g.writeOffs {
		if same := &g.writeOffs[i]; same.kind == w.kind && same.topic == w.topic && w.at.Sub(same.at) < oneWriteOffWithin {
			same.records += w.records
			same.at = w.at
			return
		}
	}
	g.writeOffs = append(g.writeOffs[max(0, len(g.writeOffs)+1-maxWriteOffs):], w)
}

func (g *group) forgetWriteOff(kind writeOffKind, topic string) {
	g.writeOffs = slices.DeleteFunc(g.writeOffs, func(w writeOff) bool { return w.kind == kind && w.topic == topic })
}

// noteTopicLeft is called when a topic stops counting for its group, while it still has its last reading.
func (e *Engine) noteTopicLeft(s *subscription) {
	if s.reading.lateness >= clearLateness && !s.abandoned {
		s.group.writeOff(writeOff{kind: topicLeft, at: e.now, topic: s.topic.name, records: int64(s.reading.lag), successor: s.successor})
	}
}

// noteLogCut is called after a partition's high-watermark has fallen from some offset.
func (e *Engine) noteLogCut(t *topic, partition int32, from int64) {
	for _, s := range t.readers {
		i, found := s.searchPartition(partition)
		if !found {
			continue
		}
		p := s.positions[i]
		if unread := from - max(p.offset, p.log.End); unread > 0 {
			s.group.writeOff(writeOff{kind: logCut, at: e.now, topic: t.name, records: unread})
		}
		p.oldest = oldestRecord{}
		for _, a := range e.alerts(s.group) {
			a.restored = true // the ages of what is left may have been forgotten, as they are in a restart
		}
	}
}

// followAhead notes when a log grows past a commit that was beyond its end. The group has then skipped
// the records in between, unless its offset was set back first.
func (e *Engine) followAhead(s *subscription, p *position) {
	if p.offset <= p.log.End && p.wasAheadBy > 0 {
		s.group.writeOff(writeOff{kind: logOvertook, at: e.now, topic: s.topic.name, records: p.wasAheadBy})
		p.wasAheadBy = 0
	} else if p.offset > p.log.End {
		p.wasAheadBy = max(p.wasAheadBy, int64(p.aheadBy()))
	}
}

// writeOffOf sums up the write-offs of the kind that best says why an alert ended.
func (s *subject) writeOffOf(a *alert) (sum writeOff, found bool) {
	clearingSince := s.engine.now.Add(-a.timer.elapsed - oneWriteOffWithin)
	for _, w := range s.group.writeOffs {
		since := a.activeAt.Add(-oneWriteOffWithin)
		if w.kind >= logCut {
			since = clearingSince
		}
		switch {
		case w.at < since || (s.subscription != nil && w.topic != s.subscription.topic.name):
		case !found || w.kind < sum.kind:
			sum = w
			found = true
		case w.kind == sum.kind && w.kind != topicLeft:
			sum.records += w.records
		}
	}
	return sum, found
}

// describeEnd says how an alert ended whose condition has cleared, or whose subject is no longer judged.
func (s *subject) describeEnd(a *alert, how resolution) (resolution, string) {
	if s.scope() == rules.Log {
		return how, s.describeLogEnd(how)
	}
	w, found := s.writeOffOf(a)
	name, records, rest := s.name(), human.Count(float64(w.records), "record"), " "+s.describeRemainingLag()
	switch {
	case found && w.kind == topicLeft && w.successor != "":
		return removed, fmt.Sprintf("%s has been replaced by %s, which reads %s from where it stopped.", s.group.name, w.successor, w.topic)
	case found && w.kind == topicLeft:
		return removed, fmt.Sprintf("%s no longer reads %s, where it left %s unread.", s.group.name, w.topic, records)
	case how == removed:
		return removed, name + " is no longer watched: its offsets or its topic were deleted, or the group stopped reading it."
	case !found && s.reading().lateness >= clearLateness:
		return recovered, fmt.Sprintf("This alert has cleared, but %s is still behind.", name) + rest
	case !found:
		return recovered, name + " has recovered." + rest
	}

	switch w.kind {
	case offsetsReset:
		return skipped, fmt.Sprintf("%s skipped %s: its offsets were moved forward over them.", name, records) + rest
	case lostJumpedOver:
		return skipped, fmt.Sprintf("%s skipped %d records that retention had deleted.", name, w.records) + rest
	case offsetsDeleted:
		return removed, fmt.Sprintf("The offsets of %s on %s, or that topic, were deleted while it had %s unread.", s.group.name, w.topic, records) + rest
	case logOvertook:
		return skipped, fmt.Sprintf("The log of %s has grown past the offset that %s had committed, so it may have skipped %s.",
			w.topic, s.group.name, records) + rest
	case logCut:
		return truncated, fmt.Sprintf("The log of %s was cut back, and lost %s that %s had not read.", w.topic, records, s.group.name) + rest
	case redeclared:
		return expected, fmt.Sprintf("An override now allows the lag of %s.", name) + rest
	default:
		return expected, fmt.Sprintf("lagwatch has learned that %s holds back records of %s on purpose.", s.group.name, w.topic) + rest
	}
}
