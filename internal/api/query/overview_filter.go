package query

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"lagwatch/engine"
	"lagwatch/internal/storage/timeline"
)

// OverviewPageSize is how many groups one page of the overview lists.
const OverviewPageSize = 50

// noOwner is the owner to ask for, to list the groups that no override gives a label.
const noOwner = "none"

// noCause is the cause of a healthy group.
const noCause = "none"

// An OverviewFilter picks groups, and one page of them.
type OverviewFilter struct {
	Search string        // part of a group's name, its cause or its origin
	Owner  string        // a label that an override gives, as name=value
	Status engine.Status // empty for any; firing also picks the groups whose alerts are held
	Page   int           // counted from 0; one past the end gives the last

	// Replicas ask each other with these, because the groups of one merged page may be on any earlier page of one replica.
	AndEarlier bool     // add the pages before Page
	Brief      bool     // leave out the rows' charts, and the signals that do not decide their order
	Groups     []string // give just the rows of these groups
}

// compareRows puts the worse of two groups first. Groups with no alert and no cause go by name, because their lag
// differs at each refresh, and their rows would change places under the reader's finger.
func compareRows(a, b *engine.GroupView) int {
	isCalm := func(g *engine.GroupView) bool { return g.Severity == nil && g.Cause == noCause }
	switch {
	case a.Status != b.Status || (!isCalm(a) && !isCalm(b)):
		return a.Compare(*b)
	case !isCalm(a):
		return -1
	case !isCalm(b):
		return 1
	default:
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Cluster, b.Cluster))
	}
}

// pageAmong gives the page to show of so many groups.
func (f OverviewFilter) pageAmong(matched int) int {
	return min(f.Page, max(0, matched-1)/OverviewPageSize)
}

// rows returns the index of the first row that is asked for, and the index after the last.
func (f OverviewFilter) rows(matched int) (first, end int) {
	end = (f.pageAmong(matched) + 1) * OverviewPageSize
	if f.AndEarlier {
		return 0, end
	}
	return end - OverviewPageSize, end
}

func (f OverviewFilter) peerParams() url.Values {
	return url.Values{
		"search":      {f.Search},
		"owner":       {f.Owner},
		"status":      {string(f.Status)},
		"page":        {strconv.Itoa(f.Page)},
		"and_earlier": {"true"},
		"brief":       {"true"},
	}
}

func (f OverviewFilter) matchesAll() bool { return f.Search == "" && f.Owner == "" && f.Status == "" }

// matchesSearch needs Search in lower case. It finds a cause and an origin as the dashboard shows them.
func (f OverviewFilter) matchesSearch(g *engine.GroupView) bool {
	switch {
	case f.Search == "" || strings.Contains(strings.ToLower(g.Group), f.Search) || g.Cause == f.Search:
		return true
	case g.Origin != "" && strings.Contains("from "+strings.ToLower(g.Origin), f.Search):
		return true
	default:
		return g.Cause != noCause && strings.Contains(strings.ReplaceAll(g.Cause, "_", " "), strings.ReplaceAll(f.Search, "_", " "))
	}
}

func (f OverviewFilter) matchesStatus(g *engine.GroupView) bool {
	return f.Status == "" || f.Status == g.Status || (f.Status == engine.StatusFiring && g.Held)
}

func (f OverviewFilter) matchesOwner(g *engine.GroupView) bool {
	if f.Owner == noOwner {
		return len(g.Labels) == 0
	}
	return timeline.Filter{Owner: f.Owner}.Owns(g.Labels)
}
