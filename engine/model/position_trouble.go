package model

import (
	"lagwatch/engine/alerting"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// trouble is the part of a position that is empty while it keeps up, as nearly all do. So it takes memory only when it is not.
type trouble struct {
	slate        *alerting.Slate // nil until a rule needs it
	long         *longHistory
	lost         float64
	arrears      normal.Arrears
	reassignedAt series.Timestamp
	rewoundFrom  int64
	wasAheadBy   int64 // the most that its offset has been beyond the log's end, while it still is
	passedOver   int64 // the offsets before the record that Position.ArrivedAt is of
	firstSight   Sight
	inBurst      bool
}

var noTrouble trouble

// troubleOrNone is for reading.
func (p *Position) troubleOrNone() *trouble {
	if p.trouble == nil {
		return &noTrouble
	}
	return p.trouble
}

// openTrouble is for writing.
func (p *Position) openTrouble() *trouble {
	if p.trouble == nil {
		p.trouble = &trouble{}
	}
	return p.trouble
}

// shedTrouble frees a trouble that is over. It is called at each commit, and about once a minute.
func (p *Position) shedTrouble(now series.Timestamp) {
	t := p.trouble
	if t == nil {
		return
	}
	if t.slate.IsEmpty() {
		t.slate = nil
	}
	if t.long != nil && !p.hasFallenBehind() && now.Sub(t.long.behindAt) > CommitsShownFor {
		t.long = nil
	}
	if p.Offset >= t.rewoundFrom {
		t.rewoundFrom = 0
	}
	if p.Fresh && p.Offset >= p.Log.End && p.Log.PolledAt() > t.reassignedAt { // no record can have waited through the handover
		t.reassignedAt = 0
		t.passedOver = 0
		t.firstSight = Sight{}
	}
	if *t == noTrouble {
		p.trouble = nil
	}
}

// hasFallenBehind is false of the few seconds by which a healthy partition can be behind before each commit.
func (p *Position) hasFallenBehind() bool {
	return p.HasBacklog() || p.behind >= float32(normal.CaughtUpWithin.Seconds())
}

// noteMove is called as the position's offset changes.
func (t *trouble) noteMove() {
	if t != nil {
		t.wasAheadBy = 0
		t.reassignedAt = 0
		t.passedOver = 0
		t.firstSight = Sight{}
	}
}

// Lost is a part of the position's Reading.
func (p *Position) Lost() float64 { return p.onceMeasured(p.troubleOrNone().lost) }

// SetLost sets what Lost gives.
func (p *Position) SetLost(records float64) {
	if records > 0 || p.trouble != nil {
		p.openTrouble().lost = records
	}
}

// InBurst reports whether it is behind because producers wrote a great deal at once.
func (p *Position) InBurst() bool { return p.troubleOrNone().inBurst }

// SetInBurst sets what InBurst gives.
func (p *Position) SetInBurst(inBurst bool) {
	if inBurst || p.trouble != nil {
		p.openTrouble().inBurst = inBurst
	}
}

// A Sight is the first poll that showed a record, with how many were unread from there on by then.
type Sight struct {
	At     series.Timestamp
	Unread int64
}

// FirstSight is that of its oldest unread record, or zero if it has none.
func (p *Position) FirstSight() Sight {
	t := p.troubleOrNone()
	first := p.Offset + t.passedOver
	if t.firstSight.At != 0 || !p.Log.Known() || first >= p.Log.End {
		return t.firstSight
	}
	poll := p.Log.Ends.FirstBeyond(first)
	return Sight{At: poll.At, Unread: poll.Offset - first}
}

// KeepFirstSight is called once a commit is overdue, because the log's history of the record will get coarser.
func (p *Position) KeepFirstSight() { p.openTrouble().firstSight = p.FirstSight() }

// Backlog gives what the position's last commits have shown.
func (p *Position) Backlog() normal.Backlog {
	return normal.Backlog{Pace: p.pace, Arrears: p.troubleOrNone().arrears}
}

// HasBacklog reports whether its last commit left it behind.
func (p *Position) HasBacklog() bool { return p.troubleOrNone().arrears.Exists() }

func (p *Position) setBacklog(b normal.Backlog) {
	p.pace = b.Pace
	if p.trouble != nil || b.Arrears != (normal.Arrears{}) {
		p.openTrouble().arrears = b.Arrears
	}
}

// ReassignedAt gives when it first got a new owner since its offset changed, or else 0.
func (p *Position) ReassignedAt() series.Timestamp { return p.troubleOrNone().reassignedAt }

// RewoundFrom gives its offset before the last rewind, until it is there again.
func (p *Position) RewoundFrom() int64 { return p.troubleOrNone().rewoundFrom }

// Slate is nil until OpenSlate is called.
func (p *Position) Slate() *alerting.Slate { return p.troubleOrNone().slate }

// OpenSlate is for a position on which a rule is about to keep something.
func (p *Position) OpenSlate() *alerting.Slate {
	t := p.openTrouble()
	if t.slate == nil {
		t.slate = &alerting.Slate{}
	}
	return t.slate
}
