package query

import (
	"cmp"
	"strings"

	"lagwatch/internal/api/view"
)

// noOwner is the owner to ask for, to list the groups that no override gives a label.
const noOwner = "none"

// noCause is the cause of a healthy group.
const noCause = "none"

const allTroubles = "all"

// An overviewQuery picks groups, and one page of them.
type overviewQuery struct {
	Query
	status   view.Status // empty for any; firing also picks the groups whose alerts are held
	page     int         // counted from 0; one past the end gives the last
	troubles string      // "worst" or "all" adds what is wrong at present

	// Replicas ask each other with these, because the groups of one merged page may be on any earlier page of one replica.
	andEarlier bool     // add the pages before page
	brief      bool     // leave out the rows' charts, and the signals that do not decide their order
	groups     []string // give just the rows of these groups

	books *books // for all the parts of the answer
}

func (f *overviewQuery) params() []param {
	return f.with(
		f.owner(), f.search(), text("origin", &f.Origin), text("status", &f.status), parsed("page", &f.page, parsePage), text("troubles", &f.troubles),
		flag("and_earlier", &f.andEarlier), flag("brief", &f.brief),
		repeated("group", &f.groups, func(names []string) ([]string, error) { return names, nil }),
	)
}

// compareRows puts the worse of two groups first. Groups with no alert and no cause go by name, because their lag
// differs at each refresh, and their rows would change places under the reader's finger.
func compareRows(a, b *view.Glance) int {
	isCalm := func(g *view.Glance) bool { return g.Severity == nil && g.Cause == noCause }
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

func (f overviewQuery) matchesAll() bool {
	return f.Search == "" && f.Origin == "" && f.Owner == "" && f.status == ""
}

// matchesSearch finds a cause and an origin as the dashboard shows them.
func (f overviewQuery) matchesSearch(g *OverviewRow) bool {
	switch {
	case f.Origin != "" && f.Origin != g.Origin:
		return false
	case f.Search == "" || strings.Contains(strings.ToLower(g.Group), f.Search) || g.Cause == f.Search:
		g.Found = "" // its row shows why it is there
		return true
	case g.Found != "" || (g.Origin != "" && strings.Contains("from "+strings.ToLower(g.Origin), f.Search)):
		return true
	default:
		return g.Cause != noCause && strings.Contains(strings.ReplaceAll(g.Cause, "_", " "), strings.ReplaceAll(f.Search, "_", " "))
	}
}

func (f overviewQuery) matchesStatus(g *view.Glance) bool {
	return f.status == "" || f.status == g.Status || (f.status == view.StatusFiring && g.Held)
}

func (f overviewQuery) matchesOwner(g *view.Glance) bool {
	if f.Owner == noOwner {
		return len(g.Labels) == 0
	}
	return f.picks(g.Group, g.Labels)
}
