// Package timeline keeps the summaries and the timelines of incidents on disk, and puts them together again.
// With replicas, each has the notes that it made, and an incident is put together from all of them.
package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/notifiers/incident"
)

// A Filter picks incidents. Its zero value picks all.
type Filter struct {
	Cluster, Group string
	Owner          string    // a label, as name=value
	From, To       time.Time // they were open at some time between these

	Search string // in lower case; part of an id, a summary, a group, a topic, a cause, an origin or a rule
	Origin string
	Storm  string // its id

	HasOtherLogs bool // what it picks will be joined to what other replicas have
}

// IsNarrowed reports whether the filter picks incidents by something that can change while they are open.
func (f Filter) IsNarrowed() bool { return f.Search != "" || f.Origin != "" || f.Storm != "" }

func (f Filter) fitsNarrowing(s *incident.Summary) bool {
	if (f.Origin != "" && f.Origin != s.Origin) || (f.Storm != "" && f.Storm != s.Storm) {
		return false
	}
	if f.Search == "" {
		return true
	}
	texts := slices.AppendSeq([]string{s.ID, s.Storm, s.Summary, s.Group, s.Topic, s.Cause, strings.ReplaceAll(s.Cause, "_", " "), s.Origin}, maps.Keys(s.Rules))
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), f.Search) })
}

// Picks reports whether an incident passes the filter.
func (f Filter) Picks(s *incident.Summary) bool {
	isCurrent := (f.Cluster == "" || f.Cluster == s.Cluster) && f.Owns(s.Labels)
	return !s.IsStorm() && isCurrent && f.MayNeed(s) && f.fitsNarrowing(s) && (s.ClosedAt == nil || !s.ClosedAt.Before(f.From))
}

// MayNeed also passes a storm, and a summary that may replace one which the filter picks: it has closed, or has another owner now.
func (f Filter) MayNeed(s *incident.Summary) bool {
	isInCluster := f.Cluster == "" || f.Cluster == s.Cluster || slices.Contains(s.Formerly, "cluster="+f.Cluster)
	isOwned := f.Owns(s.Labels) || slices.Contains(s.Formerly, f.Owner) || s.IsStorm()
	return isInCluster && isOwned && (f.Group == "" || f.Group == s.Group) && (f.To.IsZero() || !s.OpenedAt.After(f.To))
}

// Owns reports whether some labels have the filter's owner.
func (f Filter) Owns(labels map[string]string) bool {
	name, value, _ := strings.Cut(f.Owner, "=")
	return f.Owner == "" || labels[name] == value
}

// Latest keeps the latest summary of each incident, and puts the newest incident first.
// Of two summaries that are as late, the one that comes later in the list counts.
func Latest(summaries []incident.Summary) []incident.Summary {
	sorted := make([]*incident.Summary, 0, len(summaries)) // pointers are much quicker to sort
	for i := range slices.Backward(summaries) {
		sorted = append(sorted, &summaries[i])
	}
	slices.SortStableFunc(sorted, func(a, b *incident.Summary) int { return cmp.Or(newestFirst(a, b), b.UpdatedAt.Compare(a.UpdatedAt)) })
	return valuesOf(slices.CompactFunc(sorted, func(a, b *incident.Summary) bool { return a.ID == b.ID }))
}

func newestFirst(a, b *incident.Summary) int {
	return cmp.Or(b.OpenedAt.Compare(a.OpenedAt), strings.Compare(a.ID, b.ID))
}

func valuesOf(pointers []*incident.Summary) []incident.Summary {
	values := make([]incident.Summary, len(pointers))
	for i, s := range pointers {
		values[i] = *s
	}
	return values
}
