package query

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"lagwatch/engine"
)

// Group is one group, with its members and partitions.
type Group struct {
	At    time.Time          `json:"at"`
	Group engine.GroupDetail `json:"group"`
}

// Group returns one group.
func (s *Set) Group(ctx context.Context, q Query, name string) (Group, error) {
	return findGroup(ctx, s, q, "groups/", name, func(e *engine.Engine) (Group, bool) {
		detail, found := e.Group(name)
		return Group{At: e.Now(), Group: detail}, found
	})
}

// History is the recent past of one group, for charts.
type History struct {
	At      time.Time      `json:"at"`
	History engine.History `json:"history"`
}

// History returns the recent past of one group.
func (s *Set) History(ctx context.Context, q Query, name string) (History, error) {
	return findGroup(ctx, s, q, "history/", name, func(e *engine.Engine) (History, bool) {
		history, found := e.History(name)
		return History{At: e.Now(), History: history}, found
	})
}

// A groupReader reads some view of one group, and reports whether the engine has that group.
type groupReader[T any] func(*engine.Engine) (view T, found bool)

// findGroup reads a group from the one cluster and replica that has it. route is where a replica gives the same view.
func findGroup[T any](ctx context.Context, s *Set, q Query, route, name string, read groupReader[T]) (T, error) {
	view, err := findOwnGroup(ctx, s, q, name, read)
	_, notHere := errors.AsType[NotFoundError](err)
	// Even if the group is here, another replica may own a group of the same name in another cluster.
	mayBeAmbiguous := err == nil && s.Expected > 1 && q.Cluster == ""
	if !notHere && !mayBeAmbiguous {
		return view, err
	}

	for _, answer := range askPeers[T](ctx, s, q, route, url.Values{"group": {name}}) {
		alreadyFound := err == nil
		switch {
		case answer.Found && alreadyFound:
			return view, ambiguousGroup("several clusters", name)
		case answer.Found:
			view = answer.Body
			err = nil
		case answer.Err != nil && !alreadyFound:
			err = answer.Err // "no such group" might be false, since this replica may own it
		}
	}
	if _, nowhere := errors.AsType[NotFoundError](err); nowhere && !q.Local {
		if why := s.whyUnseen(ctx, q); why != "" {
			return view, fmt.Errorf("lagwatch cannot tell whether there is a group %.200q: %s", name, why)
		}
	}
	return view, err
}

// findOwnGroup looks only among the groups that this process judges.
func findOwnGroup[T any](ctx context.Context, s *Set, q Query, name string, read groupReader[T]) (view T, err error) {
	clusters, err := s.choose(q)
	if err != nil {
		return view, err
	}
	var having []*Watched
	for _, w := range clusters {
		err := w.read(ctx, func(e *engine.Engine) {
			if v, found := read(e); found {
				view = v
				having = append(having, w)
			}
		})
		if err != nil {
			return view, err
		}
	}

	switch len(having) {
	case 0:
		return view, NoSuchGroup(namesOf(clusters), name)
	case 1:
		return view, nil
	default:
		return view, ambiguousGroup(namesOf(having), name)
	}
}
