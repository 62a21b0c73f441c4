package model

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
)

// Kafka lets a tool set a group's offsets only while the group has no members. So a commit that moves an empty group
// forward is either such a reset, or comes from a consumer that assigns its own partitions. That one goes on committing.

const (
	// A reset is reported once members have come back, or once no commit has followed for this long.
	skipConfirmedAfter = 30 * time.Second
	// The signal "skipped" then shows it for this long.
	skipShownFor = time.Minute
	// A commit this soon after the last member left is taken for that member's last, whose transaction had yet to end.
	lastCommitWithin = 500 * time.Millisecond
	// The partitions of one reset are all committed within this time.
	oneResetWithin = 2 * time.Second
)

// A Skip is one reset of a group's offsets to a later point.
type Skip struct {
	at, confirmedAt series.Timestamp
	jumps           map[*Position]jump
}

type jump struct {
	topic         string
	from, records int64
	resets        int // of this partition in a row, with those of the skip before
}

// noteReset looks at a commit before its position takes it, and reports whether it may be a skip.
func (g *Group) noteReset(s *Subscription, p *Position, offset int64, at series.Timestamp) bool {
	isEmpty := g.HadMembers && len(g.Members) == 0 && at.Sub(g.MembersAt) >= lastCommitWithin
	if !isEmpty || g.MembersArePolled || g.IsShareGroup || g.assignsItself {
		return false
	}
	// Someone may skip a second record, or take a reset back, but will not go on as a consumer does.
	commitsAgain := p.LastCommitAt().Sub(g.MembersAt) >= lastCommitWithin
	isSecondSkip := g.resetsOf(p) == 1 && offset > p.Offset
	if (commitsAgain && !isSecondSkip) || !p.Committed {
		g.assignsItself = !p.Committed || offset > p.Offset
		if g.Skip != nil && g.Skip.confirmedAt == 0 {
			g.Skip = nil
		}
		return false
	}

	records := p.Log.Records(max(p.Offset, p.Log.Start), offset)
	if records <= s.Habit.Declared().IgnoreLag || s.Successor.Get() != "" { // a successor has read them
		return false
	}
	g.noteJump(s, p, records, at)
	return true
}

// noteLeap is noteReset for a running consumer that seeks to the end of the log. While it had a backlog it showed how fast
// it works, and no recovery makes it hundreds of times as fast as both that and its producers.
func (g *Group) noteLeap(s *Subscription, p *Position, offset int64, at series.Timestamp) bool {
	const (
		timesAsFast = 300
		leastWork   = 30 * time.Minute
	)
	hasShownSpeed := p.HasBacklog() && p.AdvancedAt.Sub(p.trouble.arrears.SeenAt()) >= time.Minute
	if !hasShownSpeed || p.Log.Lost(p.Offset) > 0 || p.Log.Waited(offset, at) > time.Minute {
		return false
	}
	records := p.Log.Records(p.Offset, min(offset, p.Log.End))
	work := float64(records) / max(p.ConsumeRate, p.Log.ProduceRate) // in seconds; unknown if either rate is
	if !(p.ConsumeRate > 0 && work > max(leastWork, timesAsFast*at.Sub(p.AdvancedAt)).Seconds()) {
		return false
	}
	g.noteJump(s, p, records, at)
	return true
}

func (g *Group) resetsOf(p *Position) int {
	if g.Skip == nil {
		return 0
	}
	return g.Skip.jumps[p].resets
}

func (g *Group) noteJump(s *Subscription, p *Position, records int64, at series.Timestamp) {
	resets := g.resetsOf(p) + 1
	if g.Skip == nil || g.Skip.confirmedAt != 0 {
		g.Skip = &Skip{jumps: map[*Position]jump{}}
	}
	j := cmp.Or(g.Skip.jumps[p], jump{topic: s.Topic.Name, from: p.Offset})
	j.records += records
	j.resets = resets
	g.Skip.jumps[p] = j
	g.Skip.at = at
}

// updateSkip confirms a skip when that is due, and forgets it once it has been shown.
func (g *Group) updateSkip(now series.Timestamp) {
	k := g.Skip
	switch {
	case k == nil:
	case k.confirmedAt == 0 && now.Sub(k.at) < oneResetWithin && g.MembersAt < k.at: // its other partitions may follow
	case k.confirmedAt == 0 && (len(g.Members) > 0 || now.Sub(k.at) >= skipConfirmedAfter):
		g.confirmSkip(min(now, k.at.Add(skipConfirmedAfter)))
		g.updateSkip(now) // one from before lagwatch started may be over already
	case k.confirmedAt != 0 && now.Sub(k.confirmedAt) >= skipShownFor:
		g.Skip = nil
	}
}

func (g *Group) confirmSkip(at series.Timestamp) {
	k := g.Skip
	k.confirmedAt = at
	for p, j := range k.jumps {
		if p.AheadBy() > 0 { // those records do not exist, and another rule says so
			delete(k.jumps, p)
			continue
		}
		g.NoteWriteOff(WriteOff{Kind: OffsetsReset, At: at, Topic: j.topic, Records: j.records})
	}
	g.Diagnosis.MakeDue()
}

// Skipped gives the records of a partition that a recent reset has jumped over.
func (g *Group) Skipped(p *Position) float64 {
	if g.Skip == nil || g.Skip.confirmedAt == 0 {
		return 0
	}
	return float64(g.Skip.jumps[p].records)
}
