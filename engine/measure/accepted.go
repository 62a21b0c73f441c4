package measure

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// lossIsNear is how close retention may come before no wait is accepted. RetentionClosingIn fires from the same time on,
// but only for a group that is behind.
const lossIsNear = 30 * time.Minute

// followSpell is for a topic that was just measured, and is behind or has lately been. If someone has accepted that,
// it is not behind. IsLate stays as it was measured, so that what is learned and excused does not depend on an acceptance.
func (m *Meter) followSpell(s *model.Subscription) {
	if !s.Reading.Fresh {
		return
	}
	s.Habit.Follow(s.Reader(), s.Topic.Name, s.Group.Acceptances.Get(), m.sightOf(s))
	if !s.Habit.IsAccepted() {
		return
	}
	s.Reading.Behind = 0
	s.Reading.Lateness = 0
	for _, p := range s.Positions {
		p.SetBehind(0)
	}
}

func (m *Meter) sightOf(s *model.Subscription) normal.Sight {
	g, topic := s.Group, m.Part(s, nil)
	sight := normal.Sight{
		Now:           m.Now,
		Behind:        series.Duration(s.Reading.Behind),
		GroupStood:    m.Now.Sub(g.AdvancedAt),
		IsBehind:      s.Reading.Lateness >= model.ClearLateness,
		IsLate:        s.Reading.Lateness > 1,
		IsPaged:       g.Paged > 0,
		MemberLostAt:  g.Rebalances.Get().Losses[0],
		IsUnaccounted: s.Abandoned || g.Dormant || s.IsMuted(),
	}
	if sight.IsUnaccounted {
		return sight
	}
	// Right after a restart or a time of blindness, a partition may only seem to have caught up.
	sight.IsDoubtful = !sight.IsBehind && (topic.PredatesHistory() ||
		slices.ContainsFunc(s.Positions, func(p *model.Position) bool {
			return p.Lag > 0 && (!p.Fresh || m.mayHaveMissedCommit(s, p))
		}))
	sight.IsHarmful = s.Reading.Lost > 0 || g.IsFailing() || topic.Skipped() > 0

	for _, p := range s.Positions {
		sight.IsHarmful = sight.IsHarmful || p.AheadBy() > 0
		if r := s.ReadingOf(p); r.Behind > 0 {
			sight.Age = max(sight.Age, series.Duration(r.LagAge))
			sight.Stood = max(sight.Stood, series.Duration(r.StalledFor))
			sight.IsHarmful = sight.IsHarmful || timeToLoss(s, p) < lossIsNear.Seconds()
		}
	}
	return sight
}

// AcceptedBy is empty unless one of the subject's topics is behind in a way that someone has said is normal.
func (s *Subject) AcceptedBy() string {
	for sub := range s.Subscriptions() {
		if sub.Habit.IsAccepted() {
			return cmp.Or(sub.Habit.AcceptedBy(), "Someone")
		}
	}
	return ""
}

// hasDoubtfulAges is PredatesHistory for a rule. The built-in rules need not know the ages of a wait that is accepted.
func (s *Subject) hasDoubtfulAges(r *alerting.Rule) bool {
	if !r.Builtin || s.Group == nil || len(s.Group.Acceptances.Get()) == 0 || s.Subscription != nil {
		return s.PredatesHistory()
	}
	for sub := range s.Subscriptions() {
		topic := s.Meter.Part(sub, nil)
		if !sub.Habit.IsAccepted() && topic.PredatesHistory() {
			return true
		}
	}
	return false
}
