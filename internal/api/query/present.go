package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

// worstShown is how many troubles an overview has, unless all are asked for.
const worstShown = 3

// Present says what is wrong in an overview's cluster and for its owner, whatever else it is filtered by.
type Present struct {
	IsWhole  bool         `json:"is_whole"` // every group is being judged in full
	State    *view.Phrase `json:"state"`    // with Verdict; nil if something pages and all is known
	Verdict  string       `json:"verdict"`
	Storms   []OpenStorm  `json:"storms"`
	Troubles []Trouble    `json:"troubles"` // without those that a storm stands for
	Others   string       `json:"others"`   // counts those that are left out; empty if none is
}

// An OpenStorm stands for some troubles.
type OpenStorm struct {
	IncidentRow
	Firing int `json:"firing"`
}

func (s *Set) present(ctx context.Context, q overviewQuery, o *Overview) (*Present, error) {
	asked := troublesQuery{Query: q.Query, limit: worstShown, books: q.books}
	if q.Owner == noOwner {
		asked.Owner = "" // an alert does not say which of its labels an override gave it
	}
	if q.troubles == allTroubles {
		asked.limit = maxTroubles
	}
	all, err := listTroubles.Ask(ctx, s, asked)
	if err != nil {
		return nil, err
	}
	o.Missing = union(o.Missing, all.Missing)
	p := &Present{IsWhole: o.Unsure == 0 && len(o.Missing) == 0 && s.whyUnseen(ctx, q.Query) == "", Storms: []OpenStorm{}}
	p.fold(all, q.troubles == allTroubles)
	p.judge(all.Paging, o.InScope, asked.Query)
	return p, nil
}

func (p *Present) fold(all Troubles, withCalm bool) {
	incidentsLeft, othersLeft := all.Incidents, all.Matched-all.Incidents
	isFolded := map[string]bool{}
	for _, storm := range all.Storms {
		if firing := all.InStorm[storm.ID]; firing > 0 {
			p.Storms = append(p.Storms, OpenStorm{rowOf(storm, all.At), firing})
			isFolded[storm.ID] = true
			incidentsLeft -= firing
		}
	}
	p.Troubles = slices.DeleteFunc(all.Troubles, func(t Trouble) bool { return isFolded[t.storm()] || (!withCalm && !t.isPaging()) })
	for _, t := range p.Troubles {
		if t.Incident != nil {
			incidentsLeft--
		} else {
			othersLeft--
		}
	}

	var left []string
	if incidentsLeft > 0 {
		left = append(left, human.Count(float64(incidentsLeft), "more incident"))
	}
	if othersLeft > 0 {
		left = append(left, human.Count(float64(othersLeft), "other alert"))
	}
	p.Others = strings.Join(left, " and ")
}

// judge gives the all-clear only for groups that exist, and that can all be seen.
func (p *Present) judge(paging, groups int, q Query) {
	where := ""
	if q.Owner != "" {
		where += " for " + q.Owner
	}
	if q.Cluster != "" {
		where += " in " + q.Cluster
	}
	switch {
	case !p.IsWhole && paging > 0:
		p.State = &view.Phrase{Text: "not all is known", Tone: view.Unknown}
		p.Verdict = fmt.Sprintf("Some groups or partitions%s cannot be judged, so more may be wrong.", where)
	case !p.IsWhole:
		p.State = &view.Phrase{Text: "not all is known", Tone: view.Unknown}
		p.Verdict = fmt.Sprintf("Some groups or partitions%s cannot be judged. Among the others, no warning or critical alert is firing.", where)
	case paging > 0:
	case groups == 0 && q.Owner != "":
		p.State = &view.Phrase{Text: "no groups", Tone: view.Warning}
		p.Verdict = fmt.Sprintf("No group has %s. Check the spelling.", strings.TrimPrefix(where, " for "))
	case groups == 0:
		p.State = &view.Phrase{Text: "no groups"}
		p.Verdict = fmt.Sprintf("lagwatch knows of no group%s.", where)
	default:
		p.State = &view.Phrase{Text: "all clear", Tone: view.Good}
		p.Verdict = fmt.Sprintf("No warning or critical alert is firing%s.", where)
	}
}
