package incident

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"lagwatch/rules"
)

// A Report is what one replica knows of storms. Replicas of two releases exchange it, so its JSON may only grow. It is never changed.
type Report struct {
	Shards    []int32                      `json:"shards"`    // that it covers
	Receivers string                       `json:"receivers"` // a hash of their names and addresses
	Marks     []Mark                       `json:"marks"`
	Tallies   map[string]map[string]*Tally `json:"tallies"`   // by storm and receiver; "" has all its incidents
	Standings map[string]Standing          `json:"standings"` // of the storms that it owns, by id
}

// A Mark stands for the incidents of one kind that began in one second.
type Mark struct {
	Kind  string `json:"kind"`  // their origin or else their cause; if they have only info alerts, one of those
	Onset int64  `json:"onset"` // in Unix seconds
	Storm string `json:"storm,omitempty"`
	Count int    `json:"count"`
}

// A Standing is what a storm's receivers have been told.
type Standing struct {
	IsAnnounced bool                      `json:"announced"`
	Told        map[string]rules.Severity `json:"told"`
	DeliveredAt map[string]time.Time      `json:"delivered_at"`
	Stuck       map[string]bool           `json:"stuck"`
}

// Own tells a replica's book which shards it has, out of how many. Their records must have been restored.
func (b *Book) Own(shards []int32, count int) {
	s := &b.storms
	s.shards, s.shardCount, s.isReplica = shards, count, true
	s.isWhole, s.doubtedFrom = false, time.Time{}
	b.surveySoon()
}

// Hear takes the latest reports of the other replicas that have answered.
func (b *Book) Hear(reports []*Report) {
	b.storms.peers = reports
	b.surveySoon()
}

// Report gives what the other replicas need.
func (b *Book) Report() *Report { return cmp.Or(b.storms.report, &Report{}) }

func (b *Book) checkWhole(reports []*Report) {
	s := &b.storms
	covered := map[int32]bool{}
	for _, r := range reports {
		for _, shard := range r.Shards {
			covered[shard] = covered[shard] || r.Receivers == reports[0].Receivers
		}
	}
	maps.DeleteFunc(covered, func(_ int32, isAlike bool) bool { return !isAlike })
	if !s.isReplica || (s.shardCount > 0 && len(covered) == s.shardCount) {
		s.isWhole, s.doubtedFrom = true, time.Time{}
		return
	}
	s.doubtedFrom = cmp.Or(s.doubtedFrom, b.now)
	s.isWhole = b.now.Sub(s.doubtedFrom) >= doubtFor
}

// gatherStandings fills in this replica's. A change of any has every incident reviewed, since it may no longer have to wait.
func (b *Book) gatherStandings(own *Report) {
	own.Standings = map[string]Standing{}
	for _, in := range b.ownStorms() {
		if in.storm != "" {
			own.Standings[in.storm] = b.standingOf(in)
		}
	}
	all := map[string]Standing{}
	for _, r := range append(slices.Clip(b.storms.peers), own) {
		maps.Copy(all, r.Standings)
	}
	if len(all)+len(b.storms.standings) > 0 && !reflect.DeepEqual(all, b.storms.standings) {
		b.reviewAll = true
	}
	b.storms.standings = all
}

func (b *Book) standingOf(storm *incident) Standing {
	s := Standing{IsAnnounced: len(storm.firing) > 0, Told: map[string]rules.Severity{}, DeliveredAt: map[string]time.Time{}, Stuck: map[string]bool{}}
	for receiver, c := range storm.cursors {
		if len(c.Firing) == 0 {
			continue
		}
		s.Told[receiver] = max(c.Severity, cmp.Or(storm.tallies[receiver], &Tally{}).Audible, rules.Info) // no severity has no JSON
		s.Stuck[receiver] = b.settings.Failures.Pages[b.keyOf(storm, receiver)]
		if len(c.Unsure) == 0 {
			s.DeliveredAt[receiver] = c.DeliveredAt
		}
	}
	return s
}
