package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// A storm is many incidents with one onset or origin. It is an incident itself, whose one alert sums up the others for each
// receiver. So it is sent, reminded of, stored and handed to another replica as any incident is.
//
// Each replica reports its incidents to the others. Any may found a storm, under a key that falls on one of its own shards.
// An incident's own message waits a moment for its storm's, and is sent after all unless that is known to be on its way.

const (
	// stormSize is how many incidents of one kind make a storm.
	stormSize = 10
	// stormGap is the longest time between two of their onsets, and originGap is the same for those with one origin.
	stormGap, originGap = 20 * time.Second, 10 * time.Minute
	// gatherFor is how long a new storm grows before it is announced. Of two that replicas found at once, the younger gives way meanwhile.
	gatherFor = 8 * time.Second
	// doubtFor is how long a storm stands as it is while some replica's incidents are unknown. Then each goes by what it sees.
	doubtFor = 5 * time.Minute

	infoKind = "info "
)

type storms struct {
	shards      []int32 // that this replica owns
	shardCount  int
	isReplica   bool
	peers       []*Report
	report      *Report
	due         time.Time           // of the next survey; zero if nothing has changed
	standings   map[string]Standing // of every replica
	firing      map[string]int      // how many incidents each has
	isWhole     bool                // no incident is unknown, or some have been for too long
	doubtedFrom time.Time
}

// Storms gives the id of each incident's storm, by its key.
func (b *Book) Storms() map[string]string {
	ids := map[string]string{}
	for key, in := range b.incidents {
		if in.storm != "" {
			ids[key] = in.storm
		}
	}
	return ids
}

// ownStorms gives the incidents that are storms, in the order of their keys.
func (b *Book) ownStorms() (storms []*incident) {
	for key, in := range b.incidents {
		if alerting.IsStorm(key) {
			storms = append(storms, in)
		}
	}
	slices.SortFunc(storms, func(x, y *incident) int { return cmp.Compare(x.key, y.key) })
	return storms
}

func (b *Book) surveySoon() {
	b.storms.due = notifiers.Earliest(b.storms.due, b.nextSecond())
}

// findStorms puts each incident in its storm, if it has one. It gives this replica's report so far, followed by the others'.
func (b *Book) findStorms() (reports []*Report, members []member) {
	s := &b.storms
	own := &Report{Shards: s.shards, Receivers: notifiers.AddressOf(fmt.Sprint(b.settings.Traits))}
	reports = append([]*Report{own}, s.peers...)
	b.checkWhole(reports)
	b.gatherStandings(own)

	counts := map[Mark]int{}
	members = make([]member, 0, len(b.incidents))
	for _, in := range b.incidents {
		if _, stands := s.standings[in.storm]; in.storm != "" && !stands && s.isWhole {
			b.join(in, "")
		}
		if mark, isMarked := markOf(in); isMarked {
			members = append(members, member{in, mark})
			counts[mark]++
		}
	}
	for mark, count := range counts {
		mark.Count = count
		own.Marks = append(own.Marks, mark)
	}
	for _, f := range fronts(reports) {
		b.muster(f, members)
	}
	return reports, members
}

// surveyStorms brings the storms that this replica owns up to date, and reports on them and on its incidents.
func (b *Book) surveyStorms() {
	s := &b.storms
	s.due = time.Time{}
	reports, members := b.findStorms()
	own := reports[0]
	own.Tallies = tallyAll(members)
	s.firing = map[string]int{}
	for _, r := range reports {
		for id, tallies := range r.Tallies {
			s.firing[id] += cmp.Or(tallies[""], &Tally{}).Firing
		}
	}
	for _, storm := range b.ownStorms() {
		b.reviewStorm(storm, reports)
	}
	b.gatherStandings(own)
	s.report = own
	b.reviewDue(map[string]*incident{})
}

// muster puts this replica's incidents of a front in the storm that the front has, or in a new one.
func (b *Book) muster(f *front, members []member) {
	standings := b.storms.standings
	best := ""
	for _, id := range slices.Compact(slices.Sorted(slices.Values(f.storms))) { // oldest first
		if s, stands := standings[id]; stands && (best == "" || (s.IsAnnounced && !standings[best].IsAnnounced)) {
			best = id
		}
	}
	for _, m := range members {
		s, stands := standings[m.storm]
		if (m.storm != "" && (!stands || s.IsAnnounced)) || !f.marks[Mark{Kind: m.mark.Kind, Onset: m.mark.Onset, Storm: m.storm}] {
			continue
		}
		if best == "" && f.count >= stormSize {
			best = b.found()
		}
		b.join(m.incident, best)
	}
}

// found takes the first key that is free. After the loss of the state, a storm that goes on then gets the key of its open page again.
func (b *Book) found() (id string) {
	s := &b.storms
	for n := 0; !s.isReplica || len(s.shards) > 0; n++ {
		key := alerting.StormPrefix + strconv.Itoa(n)
		if b.incidents[key] == nil && (!s.isReplica || slices.Contains(s.shards, offsets.ShardOf(key, s.shardCount))) {
			storm := b.ensure(key)
			storm.storm = newID(b.engine.Cluster.Name, key, b.now.Truncate(time.Second))
			b.unsaved[storm] = true
			return storm.storm
		}
	}
	return ""
}

func (b *Book) join(in *incident, id string) {
	if in.storm != id {
		in.storm = id
		b.unsaved[in] = true
		in.due = b.now
		b.due = b.now
	}
}
