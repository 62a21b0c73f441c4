package measure

import (
	"cmp"
	"fmt"

	"lagwatch/engine/model"
)

// Name says what a subject is. It holds no live number, because some receivers deduplicate by an alert's summary.
func (s *Subject) Name() string {
	switch {
	case s.Position != nil:
		return fmt.Sprintf("%s on %s partition %d", s.Group.Name, s.Subscription.Topic.Name, s.Position.Partition)
	case s.Subscription != nil:
		return s.Group.Name + " on " + s.Subscription.Topic.Name
	case s.Log != nil:
		return s.Log.Topic.Name
	default:
		return s.Group.Name
	}
}

// WithoutHealthyLag narrows a group to its latest topic, if its oldest record waits on purpose in another.
func (s *Subject) WithoutHealthyLag() Subject {
	oldest, latest := s.OldestLag().Subscription, s.latestTopic()
	if s.Subscription != nil || oldest == nil || oldest == latest || latest.Reading.Lateness < model.ClearLateness {
		return *s
	}
	if oldest.IsMuted() || oldest.Reading.Lateness < model.ClearLateness {
		return s.Meter.Part(latest, nil)
	}
	return *s
}

// WorstPlace finds the partition at which a group's cause lies, if that is a single one. Otherwise it finds the
// partition whose records have waited longest. Its position is nil if there is none to blame.
func (s *Subject) WorstPlace() model.Place {
	places := s.Group.Places.Get()
	switch {
	case s.Reading().Lag == 0 || s.Skipped() > 0:
		return model.Place{}
	case len(places) == 1 && s.Position == nil && s.includes(places[0].Subscription) && places[0].Position.Lag > 0:
		return model.PlaceOf(places[0].Subscription, places[0].Position)
	default:
		return s.OldestLag()
	}
}

// WorstPlace is the one that the group's description names. Every view that has a worst partition takes it from here.
func (m *Meter) WorstPlace(g *model.Group) model.Place {
	whole := m.Group(g)
	latest := whole.WithoutHealthyLag()
	return latest.WorstPlace()
}

// OldestLag finds the subject's partition whose records have waited longest. Its position is nil if none has lag.
func (s *Subject) OldestLag() (oldest model.Place) {
	if s.Position != nil {
		return model.PlaceOf(s.Subscription, s.Position)
	}
	for sub := range s.Subscriptions() {
		for _, p := range sub.Positions {
			if p.Lag > 0 && (oldest.Position == nil || hasOlderLag(p, oldest.Position)) {
				oldest = model.PlaceOf(sub, p)
			}
		}
	}
	return oldest
}

func hasOlderLag(a, b *model.Position) bool {
	return cmp.Or(cmp.Compare(a.LagAge, b.LagAge), cmp.Compare(a.Lag, b.Lag)) > 0
}
