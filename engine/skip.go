package engine

import (
	"time"

	"lagwatch/engine/series"
)

// Kafka lets a tool set a group's offsets only while the group has no members. So a commit that moves an empty group
// forward is either such a reset, or comes from a consumer that assigns its own partitions. That one commits again.

const (
	// A reset is reported once members have come back, or once no commit has followed for this long.
	skipConfirmedAfter = 30 * time.Second
	// The signal "skipped" then shows it for this long.
	skipShownFor = time.Minute
	// A commit this soon after the last member left is taken for that member's last.
	lastCommitWithin = 2 * time.Second
)

// A skip is one reset of a group's offsets to a later point.
type skip struct {
	at, confirmedAt series.Timestamp
	jumps           map[*position]jump
}

type jump struct {
	topic         string
	from, records int64
}

// noteReset looks at a commit before its position takes it, and reports whether it may be a skip.
func (g *group) noteReset(s *subscription, p *position, offset int64, at series.Timestamp) bool {
	isEmpty := g.hadMembers && len(g.members) == 0 && at.Sub(g.membersAt) >= lastCommitWithin
	if !isEmpty || g.membersArePolled || g.isShareGroup || g.assignsItself {
		return false
	}
	commitsAgain := p.lastCommitAt().Sub(g.membersAt) >= lastCommitWithin
	if commitsAgain || !p.committed {
		// Someone may reset an empty group twice, but not as often as a consumer commits.
		g.assignsItself = !p.committed || offset > p.offset
		if g.skip != nil && g.skip.confirmedAt == 0 {
			g.skip = nil
		}
		return false
	}

	records := p.log.Records(max(p.offset, p.log.Start), offset)
	if records <= s.habit.IgnoreLag() {
		return false
	}
	if g.skip == nil || g.skip.confirmedAt != 0 {
		g.skip = &skip{jumps: map[*position]jump{}}
	}
	g.skip.at = at
	g.skip.jumps[p] = jump{topic: s.topic.name, from: p.offset, records: records}
	return true
}

// updateSkip confirms a skip when that is due, and forgets it once it has been shown.
func (g *group) updateSkip(now series.Timestamp) {
	k := g.skip
	switch {
	case k == nil:
	case k.confirmedAt == 0 && (len(g.members) > 0 || now.Sub(k.at) >= skipConfirmedAfter):
		g.confirmSkip(min(now, k.at.Add(skipConfirmedAfter)))
		g.updateSkip(now) // one from before lagwatch started may be over already
	case k.confirmedAt != 0 && now.Sub(k.confirmedAt) >= skipShownFor:
		g.skip = nil
	}
}

func (g *group) confirmSkip(at series.Timestamp) {
	k := g.skip
	k.confirmedAt = at
	for p, j := range k.jumps {
		if p.aheadBy() > 0 { // those records do not exist, and another rule says so
			delete(k.jumps, p)
			continue
		}
		g.writeOff(writeOff{kind: offsetsReset, at: at, topic: j.topic, records: j.records})
	}
	g.diagnosis.MakeDue()
}

// skipped gives the records of a partition that a recent reset has jumped over.
func (g *group) skipped(p *position) float64 {
	if g.skip == nil || g.skip.confirmedAt == 0 {
		return 0
	}
	return float64(g.skip.jumps[p].records)
}

func (s *subject) skipped() float64 {
	if s.group.skip == nil {
		return 0
	}
	return s.sum(s.group.skipped)
}
