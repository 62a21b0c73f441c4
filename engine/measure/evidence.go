package measure

import (
	"math"
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// evidence is a group as package diagnose takes it.
type evidence struct {
	group      diagnose.Group
	places     []model.Place
	commits    series.History // of all the partitions, one after another
	peerStands map[linking.Record]bool
}

func (ev *evidence) commitsOf(p *model.Position) series.History {
	first := len(ev.commits)
	ev.commits = p.AppendCommits(ev.commits)
	return slices.Clip(ev.commits[first:])
}

// Symptoms gives what shows whether a group needs a diagnosis.
func (s *Subject) Symptoms() diagnose.Symptoms {
	g := s.Group
	return diagnose.Symptoms{
		Behind:    g.Reading.Urgency(),
		Lost:      g.Reading.Lost,
		AheadBy:   s.AheadBy(),
		Skipped:   s.Skipped(),
		Deserted:  g.IsDeserted(),
		IsFailing: g.IsFailing(),
	}
}

// needsAttention reports whether a topic is one that its group would be paged for.
func (m *Meter) needsAttention(s *model.Subscription) bool { return !s.IsMuted() && m.IsUnwell(s) }

// isTolerated reports whether a topic's owner allows it a lag that would otherwise be a fault.
func (m *Meter) isTolerated(s *model.Subscription) bool {
	return (s.IsMuted() || s.Habit.LateAfter() > normal.DefaultLateAfter) && !m.needsAttention(s)
}

// GatherEvidence describes a group for package diagnose. peerStands has the records at which other replicas' groups stand still.
// places[i] is where described.Partitions[i] came from. Both results are valid until the next call.
func (m *Meter) GatherEvidence(g *model.Group, peerStands map[linking.Record]bool) (described *diagnose.Group, places []model.Place) {
	ev := &m.evidence
	ev.peerStands = peerStands
	ev.places = slices.Delete(ev.places, 0, len(ev.places))
	ev.commits = ev.commits[:0]
	ev.group = diagnose.Group{
		IsShared:     ev.group.IsShared,
		Now:          m.Now,
		Lag:          g.Reading.Lag,
		AdvancedAt:   g.AdvancedAt,
		SkippedAt:    g.SkippedAt,
		Stops:        g.Stops.Get(),
		Members:      len(g.Members),
		HadMembers:   g.HadMembers,
		MemberLosses: g.Rebalances.Get().Losses,
		Paged:        g.IsTold(),
		IsFailing:    g.IsFailing(),

		Partitions: slices.Delete(ev.group.Partitions, 0, len(ev.group.Partitions)),
	}
	anyNeedsAttention := slices.ContainsFunc(g.Topics, m.needsAttention)
	for _, s := range g.Topics {
		switch {
		case s.Abandoned:
		case anyNeedsAttention && m.isTolerated(s):
			m.addWitnesses(s)
		default:
			m.addEvidence(s)
		}
	}
	return &ev.group, ev.places
}

func (m *Meter) addEvidence(s *model.Subscription) {
	ev := &m.evidence
	if behind := s.Reading.Urgency(); behind >= ev.group.Behind {
		ev.group.Behind = behind
		ev.group.StalledFor = s.Reading.StalledFor
		ev.group.CommitInterval = s.Habit.Cadence(s.Reader())
	}
	for _, p := range s.Positions {
		if !math.IsNaN(p.Lag) {
			ev.add(s, p, m.partitionEvidence(s, p))
		}
	}
}

// addWitnesses is for a topic whose lag must not name the cause. Its partitions that move still show that their owners work.
func (m *Meter) addWitnesses(s *model.Subscription) {
	for _, p := range s.Positions {
		if m.Now.Sub(p.AdvancedAt) < diagnose.UnhealthyFrom {
			all := m.partitionEvidence(s, p)
			m.evidence.add(s, p, diagnose.Partition{
				Owner: all.Owner, Host: all.Host, Leader: all.Leader,
				ProduceRate: all.ProduceRate, ConsumeRate: all.ConsumeRate, AdvancedAt: all.AdvancedAt,
			})
		}
	}
}

func (ev *evidence) add(s *model.Subscription, p *model.Position, partition diagnose.Partition) {
	ev.places = append(ev.places, model.PlaceOf(s, p))
	ev.group.Partitions = append(ev.group.Partitions, partition)
}

func (m *Meter) partitionEvidence(s *model.Subscription, p *model.Position) diagnose.Partition {
	r, l, sight := s.ReadingOf(p), p.Log, p.FirstSight()
	partition := diagnose.Partition{
		Owner:       diagnose.NoOwner,
		Leader:      l.Leader,
		Lost:        r.Lost,
		AheadBy:     p.AheadBy(),
		LagAge:      r.LagAge,
		Behind:      r.Urgency(),
		Skipped:     s.Group.Skipped(p),
		Period:      s.Habit.Cadence(s.Reader()),
		Unassigned:  s.IsUnassigned(p, m.Now),
		FirstSeenAt: sight.At,
		UnreadThen:  sight.Unread,
		StalledFor:  r.StalledFor,
		ProduceRate: r.ProduceRate,
		ConsumeRate: r.ConsumeRate,
		TrafficSkew: m.TrafficSkew(s, p),
		Rereading:   p.Offset < p.RewoundFrom(),
		BlockedFor:  l.BlockedFor(p.Offset),
		AdvancedAt:  p.AdvancedAt,
		Backlog:     p.Backlog(),
		Commits:     m.evidence.commitsOf(p),
		Ends:        l.Ends,
		Estimates:   l.Estimates,
	}
	if p.Owner != nil {
		partition.Owner = p.Owner.Index
		partition.Host = p.Owner.Host
	}
	return partition
}

// othersStandAt reports whether a group that has members stands still at the same offset as a stalled partition.
func (m *Meter) othersStandAt(at model.Place) bool {
	s, p := at.Subscription, at.Position
	const stalledAfter = diagnose.UnhealthyFrom
	if p.Behind() == 0 || p.StalledFor() < stalledAfter.Seconds() || !p.IsOwned() {
		return false
	}
	if m.evidence.peerStands[linking.Record{Topic: s.Topic.Name, Partition: p.Partition, Offset: p.Offset}] {
		return true
	}
	return slices.ContainsFunc(s.Topic.Readers, func(other *model.Subscription) bool {
		i, found := other.SearchPartition(p.Partition)
		if other == s || !found {
			return false
		}
		theirs := other.Positions[i]
		return theirs.Committed && theirs.Offset == p.Offset && theirs.IsOwned() && m.Now.Sub(theirs.AdvancedAt) >= stalledAfter
	})
}
