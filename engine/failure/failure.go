// Package failure finds the groups that keep up by passing their records to retry or dead-letter topics.
//
// Kafka does not say who writes a topic. So the writer of such a topic is found by its name, or is declared, and the topic's
// traffic is then compared with what that group can have read.
package failure

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

const (
	// A group begins to fail when it passes on this share of its records beyond what is usual, and so many times what is usual.
	failingFrom, timesUsual = 0.25, 3
	// It has stopped when it passes on less than this share beyond what is usual.
	mendedWithin = 0.1
	// lastsFor is how long the failures must go on. Retry topics are there to absorb a shorter fault.
	lastsFor = 2 * time.Minute
	// goneAfter is how long a failing group waits for its topic to be seen again, as after a restart.
	goneAfter = 2 * time.Minute
)

// A Watch follows the failures of one cluster's groups. It reads many groups, so it runs between two judgements.
type Watch struct {
	cluster *model.Cluster
	tracked map[*model.Group]bool // those that have a Failure
}

// New gives a watch in which nothing fails.
func New(c *model.Cluster) *Watch { return &Watch{cluster: c, tracked: map[*model.Group]bool{}} }

// Restore is for a group that was failing before a restart. It goes on until a measurement shows otherwise.
func (w *Watch) Restore(g *model.Group) {
	g.Failure = &model.Failure{MeasuredAt: w.cluster.Now, Since: w.cluster.Now, Suspects: 1}
	g.Failure.Share = math.NaN()
	g.Failure.Usual = math.NaN()
	w.tracked[g] = true
}

// Review brings each group's Failure up to date, which counts from its next judgement on.
// It returns what the other replicas need to know of this one's groups, and what it needs to know of theirs.
func (w *Watch) Review(peers []*linking.Report) linking.Families {
	now := w.cluster.Now
	all := w.findRoutes()
	readings := w.worstReadings(all)
	for g := range readings {
		w.tracked[g] = true
	}

	var asked []string
	for g := range w.tracked {
		r, isFound := readings[g]
		switch {
		case g.Deleted, !isFound && (g.Failure.Suspects == 0 || now.Sub(g.Failure.MeasuredAt) > goneAfter):
			g.Failure = nil
			delete(w.tracked, g)
		case isFound:
			g.Failure = cmp.Or(g.Failure, &model.Failure{})
			follow(g.Failure, r, now)
			if g.Failure.Since != 0 && !g.IsFailing() && !r.isCertain {
				asked = append(asked, r.topic.Source)
			}
		}
	}
	slices.Sort(asked)
	families := w.describeFamilies(all, slices.Compact(asked), peers)

	for g := range w.tracked {
		if r, f := readings[g], g.Failure; f.Since != 0 && !g.IsFailing() && r.writtenAt.Sub(f.Since) >= lastsFor {
			f.Suspects = r.suspects(families, peers)
		}
	}
	return families
}

// worstReadings gives each group that passes on any record the reading of its topic that takes the most beyond what is usual.
func (w *Watch) worstReadings(all []route) map[*model.Group]reading {
	worst := map[*model.Group]reading{}
	for _, route := range all {
		g := route.group
		r := route.measure(w.cluster)
		known, isKnown := worst[g]
		switch {
		case !(r.Share > 0) && g.Failure == nil:
		case !isKnown, cmp.Less(known.urgency(), r.urgency()):
			worst[g] = r
		}
	}
	return worst
}

// urgency puts a topic that cannot be measured above one that is well, since its group may fail into it unseen.
func (r *reading) urgency() float64 {
	if math.IsNaN(r.Share) {
		return mendedWithin
	}
	usual := r.Usual
	if f := r.group.Failure; f != nil && f.Since != 0 {
		usual = series.Min(usual, f.Usual) // which the failures have since raised
	}
	return r.Share - usual
}

// follow takes a reading. What is usual stays as it was while the failures last, so that they never become normal.
func follow(f *model.Failure, r reading, now series.Timestamp) {
	f.MeasuredAt = now
	if math.IsNaN(r.Share) {
		if f.Suspects == 0 {
			f.Since = 0
			f.Share = r.Share
		}
		return
	}

	usual := r.Usual
	if f.Since != 0 {
		usual = series.Min(min(usual, 1.0/timesUsual), f.Usual)
	}
	f.Failure = diagnose.Failure{Topic: r.Topic, Rate: r.Rate, Share: r.Share, Usual: usual}
	f.Sources = append(f.Sources[:0], r.sources...)
	switch {
	case r.Share-usual > failingFrom && r.Share > timesUsual*usual && r.records >= fewestFailures:
		f.Since = cmp.Or(f.Since, now)
	case f.Suspects == 0 || r.atMost-usual < mendedWithin:
		f.Since = 0
		f.Suspects = 0
	}
}

// describeFamilies answers for the sources that any replica has asked about.
func (w *Watch) describeFamilies(all []route, asked []string, peers []*linking.Report) linking.Families {
	families := linking.Families{Asked: asked, Of: map[string]linking.Family{}}
	for _, peer := range peers {
		asked = slices.Concat(asked, peer.Families.Asked)
	}
	for _, source := range asked {
		families.Of[source] = linking.Family{}
	}
	if len(asked) == 0 {
		return families
	}

	for _, r := range all {
		family, isAsked := families.Of[r.topic.Source]
		_, readsSource := r.group.SearchTopic(r.topic.Source)
		if !isAsked || !r.isAtWork(w.cluster) || (r.isCertain && !readsSource) {
			continue
		}
		family.Suspects = append(family.Suspects, r.group.Name)
		if r.isCertain {
			family.Owners = append(family.Owners, r.group.Name)
		}
		families.Of[r.topic.Source] = family
	}
	for _, t := range w.cluster.Topics {
		if family, isAsked := families.Of[t.Source]; isAsked {
			family.Owners = append(family.Owners, ownersOf(t)...)
			families.Of[t.Source] = family
		}
	}
	return families
}
