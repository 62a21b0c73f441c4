package measure

import (
	"hash/crc32"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// savePastEvery is how often what changes slowly is saved with a group's habit. Each group has a minute of its own for it.
const savePastEvery = 3 * time.Hour

// LearnFromMinute is called for each group that was judged in a minute, as that ends.
func (m *Meter) LearnFromMinute(g *model.Group, at series.Timestamp) {
	whole := m.Group(g)
	g.Past.Weeks = slices.DeleteFunc(g.Past.Weeks, func(w model.SignalWeeks) bool { return !w.IsAskedFor && w.IsOver(at) })
	for i := range g.Past.Weeks {
		if w := &g.Past.Weeks[i]; w.IsAskedFor {
			w.Sample(at, whole.Number(w.Signal))
		}
	}
	hasNewPeak := g.Capacity.NoteLoad(m.Load(g), at)
	g.Capacity.NoteBusiest(m.busiestRate(g), at)

	const minutes = int64(savePastEvery / time.Minute)
	if hasNewPeak || at.Slot(time.Minute)%minutes == int64(crc32.ChecksumIEEE([]byte(g.Name)))%minutes {
		g.Unsaved = true
	}
}

// KeepWeeks has a group sample its usual traffic always, and its other signals while a rule asks for them.
// What it has of the others stays until it is too old, since the rule may come back.
func KeepWeeks(g *model.Group) {
	var kept []model.SignalWeeks
	for i := range Catalogue {
		asksForIt := func(r *alerting.Rule) bool { return r.ReadsUsual(i) }
		weeks := model.SignalWeeks{Signal: i}
		weeks.IsAskedFor = Catalogue[i].HasUsual && (Catalogue[i].Name == "produce_rate" || slices.ContainsFunc(g.Rules, asksForIt))
		if known := weeksOf(g, i); known != nil {
			weeks.Weeks = *known
		}
		if weeks.IsAskedFor || len(weeks.Codes) > 0 {
			kept = append(kept, weeks)
		}
	}
	g.Past.Weeks = kept
}

func weeksOf(g *model.Group, signal int) *series.Weeks {
	for i := range g.Past.Weeks {
		if g.Past.Weeks[i].Signal == signal {
			return &g.Past.Weeks[i].Weeks
		}
	}
	return nil
}

func (s *Subject) usual(signal int) float64 {
	if weeks := weeksOf(s.Group, signal); weeks != nil {
		return weeks.Usual(s.Meter.Now)
	}
	return nan
}
