package query

import (
	"context"
	"fmt"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/api/view"
)

// Group is one group, with its members and partitions.
type Group struct {
	At    time.Time   `json:"at"`
	Group view.Detail `json:"group"`
}

// GetGroup asks for one group.
var GetGroup = serve(aboutGroup("groups", func(s *Set, ctx context.Context, q Query) (Group, error) {
	return findOwnGroup(ctx, s, q, func(e *engine.Engine) (Group, bool) {
		detail, found := view.DetailOf(e, q.Group)
		return Group{At: e.Now(), Group: detail}, found
	})
}).inWords(func(g *Group) { g.Group.AddWords() }))

// History is the recent past of one group, for charts.
type History struct {
	At      time.Time    `json:"at"`
	History view.History `json:"history"`
}

// GetHistory asks for the recent past of one group.
var GetHistory = serve(aboutGroup("history", func(s *Set, ctx context.Context, q Query) (History, error) {
	return findOwnGroup(ctx, s, q, func(e *engine.Engine) (History, bool) {
		history, found := view.HistoryOf(e, q.Group)
		return History{At: e.Now(), History: history}, found
	})
}))

// aboutGroup makes a question that only the owner of a group can answer. own finds no such group on any other replica.
// There are no parts to add up, so the question fails if a replica that may be the owner does not answer.
func aboutGroup[A any](path string, own func(*Set, context.Context, Query) (A, error)) *Question[Query, A] {
	question := &Question[Query, A]{
		path:   path + "/{group...}",
		params: func(q *Query) []param { return q.with(text("group", &q.Group)) },
	}
	question.answer = func(s *Set, ctx context.Context, q Query) (A, error) {
		seen, err := own(s, ctx, q)
		return findOwner(ctx, s, question, q, seen, err)
	}
	return question
}

// findOwner goes on from this replica's own answer and error.
func findOwner[A any](ctx context.Context, s *Set, question *Question[Query, A], q Query, seen A, err error) (A, error) {
	// Even if the group is here, another replica may own a group of the same name in another cluster.
	mayBeAmbiguous := err == nil && s.Expected > 1 && q.Cluster == ""
	if !isNotFound(err) && !mayBeAmbiguous {
		return seen, err
	}

	for _, answer := range question.askPeers(ctx, s, q) {
		alreadyFound := err == nil
		switch {
		case answer.Found && alreadyFound:
			return seen, ambiguousGroup("several clusters", q.Group)
		case answer.Found:
			seen = answer.Body
			err = nil
		case answer.Err != nil && !alreadyFound:
			err = answer.Err // "no such group" might be false, since this replica may own it
		}
	}
	if isNotFound(err) && !q.Local {
		if why := s.whyUnseen(ctx, q); why != "" {
			return seen, fmt.Errorf("lagwatch cannot tell whether there is a group %.200q: %s", q.Group, why)
		}
	}
	return seen, err
}

// findOwnGroup looks only among the groups that this process judges.
func findOwnGroup[T any](ctx context.Context, s *Set, q Query, read func(*engine.Engine) (seen T, found bool)) (seen T, err error) {
	var all, having []*Watched
	err = s.each(q, func(w *Watched) error {
		all = append(all, w)
		return w.read(ctx, func(e *engine.Engine) {
			if v, found := read(e); found {
				seen = v
				having = append(having, w)
			}
		})
	})
	switch {
	case err != nil || len(having) == 1:
		return seen, err
	case len(having) == 0:
		return seen, NoSuchGroup(namesOf(all), q.Group)
	default:
		return seen, ambiguousGroup(namesOf(having), q.Group)
	}
}
