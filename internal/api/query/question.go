package query

import (
	"context"
	"net/url"
	"strings"

	"lagwatch/internal/replica"
)

// Prefix starts every path of the API.
const Prefix = "/api/v1/"

// A Question is asked with parameters of type P, and has an answer of type A. Its one declaration gives the route,
// the command line's request, and the request to the other replicas.
//
// Its path and its parameters must not change, because replicas of two releases work together during an upgrade.
type Question[P Params, A any] struct {
	path   string // after Prefix, as a pattern of [http.ServeMux]
	params func(*P) []param

	// answer gives this replica's part. Without a merge that is the whole answer, which may be made of other questions.
	answer func(*Set, context.Context, P) (A, error)
	// merge takes in another replica's reply, and must show it if that replica has failed. See adding.
	merge func(all *A, other replica.Answer[A])
	// finish sorts, cuts or completes the merged answer. It may be nil.
	finish func(all *A, ctx context.Context, s *Set, p P) error
}

// Gaps is part of every answer that is added up from the replicas' parts.
type Gaps struct {
	Missing []string `json:"missing,omitempty"` // why the answer may not be whole
}

func (g *Gaps) gaps() *Gaps { return g }

// Warnings gives the reasons why the answer may not be whole.
func (g Gaps) Warnings() []string { return g.Missing }

// adding makes a merge that adds each part which has come, and lists as missing each replica that has failed.
func adding[A any, PA interface {
	*A
	gaps() *Gaps
}](add func(all PA, other A)) func(*A, replica.Answer[A]) {
	return func(all *A, other replica.Answer[A]) {
		switch gaps := PA(all).gaps(); {
		case other.Err != nil:
			gaps.Missing = append(gaps.Missing, other.Err.Error())
		case other.Found:
			gaps.Missing = append(gaps.Missing, PA(&other.Body).gaps().Missing...)
			add(all, other.Body)
		}
	}
}

// Ask answers for every replica, or for this one alone if the query is local.
func (q *Question[P, A]) Ask(ctx context.Context, s *Set, p P) (A, error) {
	all, err := q.answer(s, ctx, p)
	if err == nil && q.merge != nil {
		q.mergePeers(ctx, s, p, &all)
	}
	if err == nil && q.finish != nil {
		err = q.finish(&all, ctx, s, p)
	}
	return all, err
}

func (q *Question[P, A]) mergePeers(ctx context.Context, s *Set, p P, all *A) {
	for _, other := range q.askPeers(ctx, s, p) {
		q.merge(all, other)
	}
}

// askPeers asks each other replica for its own part. It asks nobody if the query is local.
func (q *Question[P, A]) askPeers(ctx context.Context, s *Set, p P) []replica.Answer[A] {
	if p.isLocal() {
		return nil
	}
	values := url.Values{}
	for _, param := range q.params(&p) {
		param.write(values)
	}
	return replica.Gather[A](ctx, s.Peers, s.peers(), Prefix+q.Path(values), values)
}

// inWords has the replica that was asked put the whole answer into words, away from any loop.
func (q *Question[P, A]) inWords(add func(*A)) *Question[P, A] {
	q.finish = func(all *A, _ context.Context, _ *Set, _ P) error {
		add(all)
		return nil
	}
	return q
}

// AskWith is Ask for parameters that are still as a URL has them.
func (q *Question[P, A]) AskWith(ctx context.Context, s *Set, values url.Values) (none A, err error) {
	var p P
	for _, param := range q.params(&p) {
		if err := param.read(values); err != nil {
			return none, err
		}
	}
	return q.Ask(ctx, s, p)
}

// Path gives the place after Prefix at which to ask. A group's name stays among the parameters, because proxies
// rewrite a name such as ".." in a path.
func (q *Question[P, A]) Path(values url.Values) string {
	return strings.NewReplacer("{group...}", "", "{id}", EscapeID(values.Get("id"))).Replace(q.path)
}

// EscapeID escapes dots too, or an id such as ".." would be taken for part of the path.
func EscapeID(id string) string { return strings.ReplaceAll(url.PathEscape(id), ".", "%2E") }

// A Handler answers a question with something to be sent as JSON.
type Handler func(context.Context, *Set, url.Values) (any, error)

// Handlers has the questions that the API serves, by their paths after Prefix. Only serve changes it.
var Handlers = map[string]Handler{}

// serve gives a question its route, and any others that are named.
func serve[P Params, A any](q *Question[P, A], otherPaths ...string) *Question[P, A] {
	for _, path := range append(otherPaths, q.path) {
		Handlers[path] = func(ctx context.Context, s *Set, values url.Values) (any, error) { return q.AskWith(ctx, s, values) }
	}
	return q
}
