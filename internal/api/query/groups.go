package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/model"
	"lagwatch/internal/api/view"
)

// Groups is a list of groups, worst first.
type Groups struct {
	At     time.Time     `json:"at"`
	Groups []view.Glance `json:"groups"`
	Gaps
}

type groupsQuery struct {
	Query
	unowned bool // only the groups that no team owns, and that no route picks out by name or by label
	brief   bool // only the signals that a table of groups shows
}

// ListGroups asks for every group.
var ListGroups = serve(&Question[groupsQuery, Groups]{
	path: "groups",
	params: func(q *groupsQuery) []param {
		return q.with(q.owner(), flag("unowned", &q.unowned), flag("brief", &q.brief))
	},
	answer: (*Set).groups,
	merge:  adding((*Groups).add),
})

func (s *Set) groups(ctx context.Context, q groupsQuery) (Groups, error) {
	clusters, err := s.choose(q.Query)
	all := Groups{At: now(), Groups: []view.Glance{}}
	for i, w := range clusters {
		read := w.groups
		if q.brief {
			read = w.briefs
		}
		switch part, err := read(ctx); {
		case err != nil:
			return all, err
		case i == 0:
			all = part
		default:
			all.add(part)
		}
	}
	if q.Owner != "" || q.unowned {
		routing := s.Routing()
		all.Groups = slices.DeleteFunc(slices.Clone(all.Groups), func(g view.Glance) bool {
			return !q.picks(g.Group, g.Labels) || (q.unowned && routing.Owns(groupLabels(g.Cluster, g.Group, g.Labels)))
		})
	}
	return all, err
}

// add makes a new list, since the one that it has may be a snapshot's.
func (g *Groups) add(other Groups) {
	g.At = now()
	g.Groups = append(slices.Clip(g.Groups), other.Groups...)
	if len(other.Groups) > 0 {
		slices.SortStableFunc(g.Groups, view.Glance.Compare)
	}
}

// groupLabels gives the labels that any alert on a group has.
func groupLabels(cluster, group string, fromOverrides map[string]string) map[string]string {
	labels := map[string]string{"cluster": cluster, "group": group}
	maps.Copy(labels, fromOverrides)
	return labels
}

func groupReader(glance func(*engine.Engine, *model.Group) view.Glance) func(visit) (Groups, error) {
	return func(visit visit) (all Groups, err error) {
		begin := func(e *engine.Engine) {
			all = Groups{At: e.Now(), Groups: make([]view.Glance, 0, len(e.Cluster.Listed))}
		}
		err = tour(visit, begin, func(e *engine.Engine, g *model.Group) { all.Groups = append(all.Groups, glance(e, g)) })
		slices.SortFunc(all.Groups, view.Glance.Compare)
		return all, err
	}
}

func readGauges(visit visit) (*view.Gauges, error) {
	gauges := &view.Gauges{}
	return gauges, tour(visit, gauges.Begin, gauges.Add)
}
