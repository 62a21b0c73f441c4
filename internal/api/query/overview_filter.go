package query

import (
	"cmp"
	"strconv"
	"strings"

	"lagwatch/internal/api/view"
)

// OverviewPageSize is how many groups one page of the overview lists.
const OverviewPageSize = 50

// noOwner is the owner to ask for, to list the groups that no override gives a label.
const noOwner = "none"

// noCause is the cause of a healthy group.
const noCause = "none"

// An overviewQuery picks groups, and one page of them.
type overviewQuery struct {
	Query
	search string      // part of a group's name, its cause or its origin
	status view.Status // empty for any; firing also picks the groups whose alerts are held
	page   int         // counted from 0; one past the end gives the last

	// Replicas ask each other with these, because the groups of one merged page may be on any earlier page of one replica.
	andEarlier bool     // add the pages before page
	brief      bool     // leave out the rows' charts, and the signals that do not decide their order
	groups     []string // give just the rows of these groups
}

func (f *overviewQuery) params() []param {
	return f.with(
		f.owner(), text("search", &f.search), text("status", &f.status), parsed("page", &f.page, parsePage),
		flag("and_earlier", &f.andEarlier), flag("brief", &f.brief),
		repeated("group", &f.groups, func(names []string) ([]string, error) { return names, nil }),
	)
}

func parsePage(text string) (int, error) {
	page, _ := strconv.ParseUint(text, 10, 16) // no number means the first page
	return int(page), nil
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

// pageAmong gives the page to show of so many groups.
func (f overviewQuery) pageAmong(matched int) int {
	return min(f.page, max(0, matched-1)/OverviewPageSize)
}

// rows returns the index of the first row that is asked for, and the index after the last.
func (f overviewQuery) rows(matched int) (first, end int) {
	end = (f.pageAmong(matched) + 1) * OverviewPageSize
	if f.andEarlier {
		return 0, end
	}
	return end - OverviewPageSize, end
}

func (f overviewQuery) matchesAll() bool { return f.search == "" && f.Owner == "" && f.status == "" }

// matchesSearch needs search in lower case. It finds a cause and an origin as the dashboard shows them.
func (f overviewQuery) matchesSearch(g *view.Glance) bool {
	switch {
	case f.search == "" || strings.Contains(strings.ToLower(g.Group), f.search) || g.Cause == f.search:
		return true
	case g.Origin != "" && strings.Contains("from "+strings.ToLower(g.Origin), f.search):
		return true
	default:
		return g.Cause != noCause && strings.Contains(strings.ReplaceAll(g.Cause, "_", " "), strings.ReplaceAll(f.search, "_", " "))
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
