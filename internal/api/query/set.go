// Package query answers questions about the watched clusters: their groups, alerts, rules and health.
//
// An answer covers every cluster that this process watches, and the groups that other replicas own. Callers need
// not know where a group is judged. The answers are the types that the API sends as JSON, because replicas ask
// each other through that API. Each [Question] is declared once, in the file that has its answer.
//
// Reading an engine holds up its loop, so reads are shared and paced (pace.go). No number of questions can delay a page.
package query

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/internal/config/access"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/kafka"
	"lagwatch/internal/replica"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
)

// A Loop lets another goroutine read its engine. It is an interface so that a test can step an engine by hand.
type Loop interface {
	Query(ctx context.Context, read func(*engine.Engine)) error
}

// Config is what a Set is made from.
type Config struct {
	Expected   int                   // how many clusters will be watched, once all have been opened
	Dispatcher *dispatch.Dispatcher  // may be nil if there is a Routing, and only ListGroups and GetGroup are asked
	Routing    func() policy.Routing // nil for the dispatcher's
	Peers      *replica.Client       // nil if there are no replicas

	StateDamage string // see Status.StateDamage
}

// A Set is the clusters that one process watches. It is safe for concurrent use.
type Set struct {
	Config
	trying  *semaphore.Weighted
	reading *semaphore.Weighted // see readArchive

	mu      sync.Mutex
	watched []*Watched // sorted by name, and never changed in place
	reload  ReloadStatus
	teams   []Team
	policy  access.Policy
}

// NewSet makes a set that watches no cluster yet.
func NewSet(config Config) *Set {
	if config.Routing == nil {
		config.Routing = config.Dispatcher.Routing
	}
	return &Set{Config: config, trying: semaphore.NewWeighted(1), reading: semaphore.NewWeighted(2)}
}

// A Source is what a live cluster can tell besides its events. It is zero for a recording.
type Source struct {
	Stats  func() offsets.Stats
	Layout func() *kafka.Layout
}

// Watched is one cluster of a Set, as far as this process judges it.
type Watched struct {
	Name   string
	Source Source

	loop        Loop
	replicaView atomic.Pointer[func() replica.View] // nil if there are no replicas
	pacer       pacer

	Gauges    snapshot[*view.Gauges]
	outlines  snapshot[[]view.Outline]
	Positions snapshot[[]view.Position]
	Commits   snapshot[[]view.Commit]
	extents   snapshot[map[string][]view.Extent]
	groups    snapshot[Groups]
	briefs    snapshot[Groups]
	alerts    snapshot[[]alerting.Alert]
	rules     snapshot[[]view.Rule]
	prospects snapshot[[]view.Prospect]
}

// Watch adds a cluster to the set, until Unwatch is called.
func (s *Set) Watch(name string, loop Loop, source Source) *Watched {
	w := &Watched{
		Name: name, Source: source, loop: loop,
		Gauges: snapshotInParts(loop, readGauges), outlines: snapshotInParts(loop, readOutlines),
		Positions: ofEachPartition(loop, view.AppendPositions), Commits: ofEachPartition(loop, view.AppendCommits), extents: snapshotOf(loop, view.Extents),
		groups: snapshotInParts(loop, groupReader(view.GlanceOf)), briefs: snapshotInParts(loop, groupReader(view.FiguresOf)),
		alerts: snapshotInParts(loop, readAlerts), rules: snapshotInParts(loop, readRules), prospects: snapshotInParts(loop, readProspects),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	watched := append(slices.Clone(s.watched), w)
	slices.SortFunc(watched, func(a, b *Watched) int { return strings.Compare(a.Name, b.Name) })
	s.watched = watched
	return w
}

// Unwatch removes a cluster from the set.
func (s *Set) Unwatch(w *Watched) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched = slices.DeleteFunc(slices.Clone(s.watched), func(other *Watched) bool { return other == w })
}

// All returns the clusters, sorted by name. The caller must not change the list.
func (s *Set) All() []*Watched {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watched
}

// choose returns the clusters that a query covers.
func (s *Set) choose(q Query) ([]*Watched, error) {
	all := s.All()
	if q.Cluster == "" {
		return all, nil
	}
	for _, w := range all {
		if w.Name == q.Cluster {
			return []*Watched{w}, nil
		}
	}
	if len(all) < s.Expected && !q.Local {
		return nil, errConnecting
	}
	return nil, notFound("no cluster %.200q; this lagwatch watches %s", q.Cluster, namesOf(all))
}

// each runs a function on each cluster that a query covers, until it fails.
func (s *Set) each(q Query, do func(*Watched) error) error {
	clusters, err := s.choose(q)
	for _, w := range clusters {
		if err := do(w); err != nil {
			return err
		}
	}
	return err
}

// inCluster adds its cluster to a name, if there are several.
func (s *Set) inCluster(name, cluster string) string {
	if s.Expected > 1 && cluster != "" {
		return name + " in " + cluster
	}
	return name
}

func namesOf(clusters []*Watched) string {
	var names []string
	for _, w := range clusters {
		names = append(names, w.Name)
	}
	return strings.Join(names, ", ")
}

func now() time.Time { return time.Now().UTC() }

// first returns at most n items from the start of a list.
func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// union returns what some lists have, sorted and without repeats.
func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
