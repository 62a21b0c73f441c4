package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// Groups is a list of groups, worst first.
type Groups struct {
	At      time.Time          `json:"at"`
	Groups  []engine.GroupView `json:"groups"`
	Missing []string           `json:"missing,omitempty"` // why some replicas' groups are left out
}

// Groups lists every group that a query covers.
func (s *Set) Groups(ctx context.Context, q Query) (Groups, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Groups{}, err
	}
	var parts []Groups
	for _, w := range clusters {
		part, err := w.groups.getInParts(ctx, w.loop, readGroups)
		if err != nil {
			return Groups{}, err
		}
		parts = append(parts, part)
	}
	others, missing := peerParts[Groups](ctx, s, q, "groups", nil)

	all := mergeGroups(append(parts, others...))
	all.Missing = missing
	return all, nil
}

func readGroups(visit visit) (Groups, error) {
	summaries, err := readSummaries(visit)
	if err != nil {
		return Groups{}, err
	}
	all := Groups{Groups: make([]engine.GroupView, 0, len(summaries))}
	for part := range slices.Chunk(summaries, viewsAtOnce) {
		if err := visit(func(e *engine.Engine) { all.addViews(e, part) }); err != nil {
			return Groups{}, err
		}
	}
	slices.SortFunc(all.Groups, engine.GroupView.Compare)
	err = visit(func(e *engine.Engine) { all.At = e.Now() })
	return all, err
}

func (g *Groups) addViews(e *engine.Engine, of []engine.Summary) {
	for _, summary := range of {
		if view, found := e.View(summary.Group); found {
			g.Groups = append(g.Groups, view)
		}
	}
}

func readSummaries(visit visit, signals ...string) (summaries []engine.Summary, err error) {
	for tour := engine.NewTour(signals...); !tour.Done() && err == nil; {
		err = visit(func(e *engine.Engine) { summaries = tour.Visit(e, summaries) })
		summaries = slices.Grow(summaries, tour.Left())
	}
	return summaries, err
}

func mergeGroups(parts []Groups) Groups {
	if len(parts) == 1 {
		return parts[0]
	}
	all := Groups{At: now(), Groups: []engine.GroupView{}}
	for _, part := range parts {
		all.Groups = append(all.Groups, part.Groups...)
	}
	slices.SortStableFunc(all.Groups, engine.GroupView.Compare)
	return all
}

// OwnedBy returns only the groups with a label, given as name=value, or all if that is empty.
func (g Groups) OwnedBy(owner string) Groups {
	if owner != "" {
		g.Groups = slices.DeleteFunc(slices.Clone(g.Groups), func(view engine.GroupView) bool { return !timeline.Filter{Owner: owner}.Owns(view.Labels) })
	}
	return g
}

// Unowned returns only the groups that no team owns, and that no route picks out by name or by label.
func (g Groups) Unowned(routing notifiers.Routing) Groups {
	g.Groups = slices.DeleteFunc(slices.Clone(g.Groups), func(view engine.GroupView) bool {
		labels := map[string]string{"cluster": view.Cluster, "group": view.Group}
		maps.Copy(labels, view.Labels)
		return routing.Owns(labels)
	})
	return g
}

// SummarySignals are the signals that a summary carries, in the order of [engine.Summary.Numbers].
var SummarySignals = []string{
	"members", "lag", "behind", "lag_age", "lag_time", "max_lag_time", "stalled_for", "catch_up_time", "time_to_loss",
	"commit_interval", "produce_rate", "consume_rate", "capacity", "lost", "poll_usage",
}

// Summaries returns a light view of each group that this process judges, worst first. The caller must not change it.
func (w *Watched) Summaries(ctx context.Context) ([]engine.Summary, error) {
	return w.summaries.getInParts(ctx, w.loop, func(visit visit) ([]engine.Summary, error) {
		summaries, err := readSummaries(visit, SummarySignals...)
		slices.SortFunc(summaries, func(a, b engine.Summary) int { return a.Compare(b.GroupView) })
		return summaries, err
	})
}

// Positions returns each of those groups' positions in its partitions. The caller must not change it.
func (w *Watched) Positions(ctx context.Context) ([]engine.PositionView, error) {
	return w.positions.get(ctx, w.loop, (*engine.Engine).Positions)
}

// Firing returns the firing alerts that this process judges, without their annotations.
func (w *Watched) Firing(ctx context.Context) (firing []engine.FiringView, err error) {
	err = w.read(ctx, func(e *engine.Engine) { firing = e.FiringViews() })
	return firing, err
}

// A LiveLoop is a Loop that is fed by Kafka, and so also knows of the topics that no group reads.
type LiveLoop struct {
	Loop
	Source *offsets.Source
}

// PartitionCounts returns how many partitions each topic has. A recording has no metadata, so the count there is
// of those that groups read.
func (w *Watched) PartitionCounts(ctx context.Context) (map[string]int, error) {
	if live, isLive := w.loop.(LiveLoop); isLive {
		return live.Source.PartitionCounts(), nil
	}
	subscriptions, err := w.subscriptions.get(ctx, w.loop, (*engine.Engine).Subscriptions)
	counts := map[string]int{}
	for _, s := range subscriptions {
		counts[s.Topic] = max(counts[s.Topic], s.Partitions)
	}
	return counts, err
}
