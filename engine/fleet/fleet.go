// Package fleet keeps the unwell groups of a cluster, with those that other replicas report, and gives each its link.
// Package linking decides what they share.
package fleet

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/failure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

const (
	// linkEvery is how often the unwell groups are compared. A group is unwell for half a minute before it is paged for.
	linkEvery = 5 * time.Second
	// onsetSettlesIn is how long after a trouble has shown its onset is still worked out anew.
	onsetSettlesIn = 45 * time.Second
	// floodShowsIn is how long after its onset a trouble is still traced upstream. Later, the topic's history is too coarse.
	floodShowsIn = 5 * time.Minute
	maxEnded     = 10_000
)

// A Fleet compares the unwell groups of one cluster. The methods that take one group may be called by several workers at once.
type Fleet struct {
	cluster  *model.Cluster
	Failures *failure.Watch

	mu      sync.Mutex // for what judging a group can change
	unwell  map[*model.Group]bool
	ended   []linking.Episode
	laggers laggers

	comebacks map[string]linking.Comeback // by group
	LinkedAt  series.Timestamp
	report    *linking.Report // of the last linking; it is never changed

	peers       []*linking.Report
	peerMissing bool
	PeerStands  map[linking.Record]bool // the records at which other replicas' groups stand still
}

// New gives a fleet in which all are well.
func New(c *model.Cluster) *Fleet {
	return &Fleet{
		cluster:   c,
		Failures:  failure.New(c),
		unwell:    map[*model.Group]bool{},
		comebacks: map[string]linking.Comeback{},
		laggers:   laggers{groups: map[int32]int{}, changes: map[int32]int{}},
	}
}

// Report gives what the other replicas need, in order to link their groups with this engine's.
func (f *Fleet) Report() *linking.Report { return cmp.Or(f.report, &linking.Report{}) }

// Hear takes the latest report of each other replica, or nil for one that did not answer.
// No link is drawn or dropped while one is missing, since its groups might be the ones that refute it.
func (f *Fleet) Hear(reports []*linking.Report) {
	f.peerMissing = slices.Contains(reports, nil)
	f.peers = slices.DeleteFunc(slices.Clone(reports), func(r *linking.Report) bool { return r == nil })
	f.PeerStands = map[linking.Record]bool{}
	for _, r := range f.peers {
		for _, t := range r.Troubles {
			for _, stand := range cmp.Or(t, &linking.Trouble{}).Stands {
				f.PeerStands[stand.Record] = f.PeerStands[stand.Record] || stand.Owned
			}
		}
	}
}

// NeedsTrace reports whether the next diagnosis of a group should say where and when it fell behind.
func (f *Fleet) NeedsTrace(g *model.Group) bool {
	return g.Link.Unwell == nil || g.Link.Unwell.TracedAt.Slot(linkEvery) != f.cluster.Now.Slot(linkEvery)
}

func (f *Fleet) openTrouble(g *model.Group) *linking.Unwell {
	if g.Link.Unwell == nil {
		g.Link.Unwell = &linking.Unwell{ShownAt: f.cluster.Now}
		g.Link.Unwell.Group = g.Name
		g.Link.Unwell.Broker = diagnose.NoLeader
		f.mu.Lock()
		defer f.mu.Unlock()
		f.unwell[g] = true
	}
	return g.Link.Unwell
}

// NoteVerdict takes what a diagnosis has found, with the places that its evidence came from.
func (f *Fleet) NoteVerdict(g *model.Group, verdict diagnose.Verdict, places []model.Place) {
	if g.IsLeftover() { // it is no part of what happens to others now
		return
	}
	f.countLagOn(verdict.Leader, g)
	if f.NeedsTrace(g) {
		f.noteTrace(g, verdict.Trace, places)
	}
}

// noteTrace leaves a group that is catching up its last footprint, since its partitions drain one after another.
func (f *Fleet) noteTrace(g *model.Group, trace *diagnose.Trace, places []model.Place) {
	t := f.openTrouble(g)
	t.TracedAt = f.cluster.Now
	if trace == nil || (g.Diagnosis.Draining && t.Traffic != nil) {
		return
	}
	onset := t.Onset
	t.Footprint = trace.Footprint
	if f.cluster.Now.Sub(t.ShownAt) > onsetSettlesIn || g.Diagnosis.IsRestored() {
		t.Onset = onset
	}
	t.Traffic = places[trace.Worst].Subscription.Topic.Traffic
	t.Topic = places[trace.Worst].Topic()
	t.MembersReplaced = cmp.Or(t.MembersReplaced, g.Rollout.Get().JustBefore(t.Onset, t.Slack))

	var buffer [linking.MaxStands]linking.Stand
	stands := buffer[:0]
	for _, i := range trace.Still[:min(len(trace.Still), linking.MaxStands)] {
		p := places[i].Position
		stand := linking.Stand{Record: linking.Record{Topic: places[i].Topic(), Partition: p.Partition, Offset: p.Offset}, Owned: p.IsOwned()}
		if !p.Log.Predates(p.Offset) {
			stand.ArrivedAt = p.ArrivedAt
		}
		stands = append(stands, stand)
	}
	if !slices.Equal(stands, t.Stands) { // a report may have the old list, so that is never changed
		t.Stands = append([]linking.Stand(nil), stands...)
	}
}

// Unwell counts the groups that have a cause. It must not be called while groups are being judged.
func (f *Fleet) Unwell() int { return len(f.unwell) }

// EndTrouble is for a group that has no cause.
func (f *Fleet) EndTrouble(g *model.Group) {
	f.countLagOn(diagnose.NoLeader, g)
	if g.Paged == 0 { // an alert that has yet to close keeps its link
		g.Link.Tie = linking.Tie{}
	}
	if g.Link.Unwell == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.ended) < maxEnded {
		f.ended = append(f.ended, g.Link.Unwell.Episode())
	}
	delete(f.unwell, g)
	g.Link.Unwell = nil
}

// NoteComeback is called for a commit that moves forward, before the group takes it.
func (f *Fleet) NoteComeback(s *model.Subscription, p *model.Position, at series.Timestamp) {
	g := s.Group
	stoodStillFor := at.Sub(g.AdvancedAt)
	if g.Link.Unwell == nil || min(stoodStillFor, series.Duration(p.StalledFor())+time.Second) < linking.ShortestHang {
		return
	}
	f.comebacks[g.Name] = linking.Comeback{Group: g.Name, StoppedAt: g.AdvancedAt, ResumedAt: at, Period: s.Habit.Cadence(s.Reader())}
}

// Link is called at the end of each step. It compares the unwell groups, and gives each its link.
// It returns the groups that have firing alerts, and news of their link.
func (f *Fleet) Link() (changed []*model.Group) {
	f.laggers.endStep()
	if f.LinkedAt.Slot(linkEvery) == f.cluster.Now.Slot(linkEvery) {
		return nil
	}
	f.LinkedAt = f.cluster.Now
	families := f.Failures.Review(f.peers)
	if len(f.unwell)+len(f.ended)+len(f.comebacks)+len(f.peers) == 0 {
		f.report = nil
		return nil
	}
	f.report = &linking.Report{Families: families}
	f.reportPast(f.cluster.Now)
	reports := append([]*linking.Report{f.report}, f.peers...)
	judged := f.reportTroubles(reports)

	survey := linking.NewSurvey(f.cluster.Now, reports...)
	f.report.Census = f.takeCensus(survey.BlankCensus())
	if f.peerMissing || len(judged) == 0 {
		return nil
	}
	links := survey.Links()
	for _, g := range judged {
		g.Link.Unwell.WellNeighbours = survey.WellNeighbours(&g.Link.Unwell.Trouble)
		before := newsOf(g)
		g.Link.Update(survey, links[g.Name], linking.Standing{Cause: g.Diagnosis.Cause, Paged: g.IsTold(), Draining: g.Diagnosis.Draining})
		if g.Firing > 0 && newsOf(g) != before {
			changed = append(changed, g)
		}
	}
	return changed
}

// reportPast adds the recent troubles and comebacks to the report, and forgets the others.
func (f *Fleet) reportPast(now series.Timestamp) {
	f.ended = slices.DeleteFunc(f.ended, func(ended linking.Episode) bool { return now.Sub(ended.Onset) > linking.Memory })
	maps.DeleteFunc(f.comebacks, func(_ string, c linking.Comeback) bool { return now.Sub(c.ResumedAt) > linking.Memory })
	f.report.Ended = slices.Clone(f.ended)
	f.report.Comebacks = slices.Collect(maps.Values(f.comebacks))
}

// reportTroubles adds the troubles to this engine's report. It returns their groups, without those that are held.
func (f *Fleet) reportTroubles(reports []*linking.Report) (judged []*model.Group) {
	copies := make([]linking.Trouble, 0, len(f.unwell))
	for g := range f.unwell {
		t := g.Link.Unwell
		t.Cause = g.Diagnosis.Cause.String()
		if t.Traffic != nil && f.cluster.Now.Sub(t.Onset) < floodShowsIn && !g.Diagnosis.IsRestored() {
			t.Flood = linking.Trace(&t.Trouble, t.Traffic, f.cluster.Now, reports...)
		} else if g.Diagnosis.Cause.Side() != diagnose.Producers {
			t.Flood = nil
		}
		copies = append(copies, t.Trouble)
		f.report.Troubles = append(f.report.Troubles, &copies[len(copies)-1])
		if f.isJudged(g) {
			judged = append(judged, g)
		}
	}
	return judged
}

func (f *Fleet) isJudged(g *model.Group) bool {
	return f.cluster.CanJudge(g) && g.Reading.Fresh && !g.IsExempt() && !g.IsLeftover()
}
