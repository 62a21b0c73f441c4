package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/incident"
)

// An IncidentRow is an incident or a storm, with the words that every screen has for it.
type IncidentRow struct {
	incident.Summary
	Shown ShownIncident `json:"shown"`
}

// ShownIncident is those words.
type ShownIncident struct {
	Title  string      `json:"title"`
	State  view.Phrase `json:"state"`
	Lasted string      `json:"lasted"`          // from its first alert until its end, or until now
	Parts  string      `json:"parts,omitempty"` // of a storm in a list, how many of the list's incidents it stands for
}

// rowOf leaves an open incident's severity out of its state, since a summary has only the highest that it reached.
func rowOf(in incident.Summary, now time.Time) IncidentRow {
	shown := ShownIncident{Title: in.Summary, Lasted: human.Seconds(max(0, in.Lasted(now).Seconds()))}
	if in.IsStorm() {
		shown.Title = "Storm: " + in.Summary
	}
	switch {
	case in.ClosedAt != nil && in.Resolution == "recovered":
		shown.State = view.Phrase{Text: in.Resolution, Tone: view.Good}
	case in.ClosedAt != nil:
		shown.State = view.Phrase{Text: in.Resolution}
	case in.Acknowledged != nil:
		shown.State = view.Phrase{Text: "acknowledged", Tone: view.Pending}
	default:
		shown.State = view.Phrase{Text: "open", Tone: view.Warning}
	}
	return IncidentRow{Summary: in, Shown: shown}
}

// isFolded gives a test of whether one of the list's storms takes an incident's place.
func (list Incidents) isFolded() func(incident.Summary) bool {
	isStorm := map[string]bool{}
	for _, storm := range list.Storms {
		isStorm[storm.ID] = true
	}
	return func(in incident.Summary) bool { return isStorm[in.Storm] }
}

// inOrder lists the open incidents first, and then the newest. A storm takes the place of its incidents.
func (list Incidents) inOrder() (ordered []*incident.Summary) {
	for i := range list.Storms {
		ordered = append(ordered, &list.Storms[i].Summary)
	}
	isFolded := list.isFolded()
	for i, in := range list.Incidents {
		if !isFolded(in) {
			ordered = append(ordered, &list.Incidents[i])
		}
	}
	slices.SortStableFunc(ordered, func(a, b *incident.Summary) int {
		return cmp.Or(trueFirst(a.ClosedAt == nil, b.ClosedAt == nil), b.OpenedAt.Compare(a.OpenedAt))
	})
	return ordered
}

// Rows puts the whole list into words.
func (list Incidents) Rows() []IncidentRow { return list.rowsOf(list.inOrder()) }

func (list Incidents) rowsOf(some []*incident.Summary) []IncidentRow {
	parts := map[string]string{}
	for _, storm := range list.Storms {
		parts[storm.ID] = fmt.Sprintf("%s of %s open", human.Number(float64(storm.Open)), human.Count(float64(storm.Listed), "incident"))
	}
	rows := make([]IncidentRow, len(some))
	for i, in := range some {
		rows[i] = rowOf(*in, list.At)
		rows[i].Shown.Parts = parts[in.ID]
	}
	return rows
}

// An IncidentPage is some of a list's rows.
type IncidentPage struct {
	At time.Time `json:"at"`
	Pager
	Rows []IncidentRow `json:"rows"`
	// Older is on the last page of a list that was cut. A period that ends then has the rest.
	Older time.Time `json:"older,omitzero"`
	Gaps
}

type incidentPageQuery struct {
	Query
	page int
}

var _ = serve(&Question[incidentPageQuery, IncidentPage]{
	path: "incident-pages",
	params: func(q *incidentPageQuery) []param {
		return q.with(append(q.incidentFilters(), parsed("page", &q.page, parsePage))...)
	},
	answer: (*Set).incidentPage,
})

func (s *Set) incidentPage(ctx context.Context, q incidentPageQuery) (IncidentPage, error) {
	list, err := s.incidents(ctx, q.Query)
	rows := list.inOrder()
	all := human.Count(float64(len(list.Incidents)), "incident")
	switch {
	case list.Truncated:
		all = "the newest " + all
	case len(list.Storms) > 0:
		all = human.Count(float64(len(rows)), "row") + ", which stand for " + all
	}
	page := IncidentPage{At: list.At, Pager: newPager(q.page, len(rows), all), Gaps: list.Gaps}
	page.Rows = list.rowsOf(onPage(rows, page.Page))
	if list.Truncated && page.IsLast && len(list.Incidents) > 0 {
		page.Older = list.Incidents[len(list.Incidents)-1].OpenedAt
	}
	return page, err
}
