package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/silence"
)

// maxReached bounds each list of names in a Reach.
const maxReached = 10

// A Reach says what a silence with some matchers would hold back.
type Reach struct {
	At         time.Time `json:"at"`
	AlertCount int       `json:"alert_count"` // pending or firing at present
	Alerts     []string  `json:"alerts"`      // the summaries of the first few, by their groups
	GroupCount int       `json:"group_count"` // that have such an alert, or may have one later
	Groups     []string  `json:"groups"`      // the names of the first few

	Covered Names `json:"covered"` // those of the groups that could no longer page
	Partly  Names `json:"partly"`  // the others
	Logs    Names `json:"logs"`    // the topics that have, or may have, such an alert of their own

	HeldBack []string `json:"held_back"` // the rules whose alerts it would match, of the groups that it covers partly
	Escaping []string `json:"escaping"`  // the rules by which those could still page

	Says []view.Phrase `json:"says"` // all of that in sentences
	Gaps
}

// Names counts some things, and names the first few.
type Names struct {
	Count int      `json:"count"`
	First []string `json:"first"`
}

func (n *Names) add(count int, names ...string) {
	n.Count += count
	n.First = append(n.First, names...)
	slices.Sort(n.First)
	n.First = first(n.First, maxReached)
}

func (n Names) list(between string) string {
	names := slices.Clone(n.First)
	if more := n.Count - len(names); more > 0 {
		names = append(names, "and "+human.Number(float64(more))+" more")
	}
	return strings.Join(names, between)
}

type reachQuery struct {
	Query
	matchers []silence.Matcher
}

// GetReach tries a silence on every cluster and replica.
var GetReach = serve(&Question[reachQuery, Reach]{
	path:   "silence-reach",
	params: func(q *reachQuery) []param { return q.with(repeated("matcher", &q.matchers, parseMatchers)) },
	answer: (*Set).reach,
	merge:  adding((*Reach).add),
	finish: (*Reach).finish,
})

func trialSilence(matchers []silence.Matcher) silence.Silence {
	return silence.Silence{Matchers: matchers, StartsAt: now(), EndsAt: now().Add(time.Hour), Author: "nobody", Reason: "a trial"}
}

// parseMatchers refuses the matchers that a silence would.
func parseMatchers(texts []string) ([]silence.Matcher, error) {
	matchers, err := silence.ParseMatchers(texts...)
	if err := cmp.Or(err, trialSilence(matchers).Check()); err != nil {
		return nil, badQuery("%w", err)
	}
	return matchers, nil
}

func (r *Reach) add(other Reach) {
	r.AlertCount += other.AlertCount
	r.GroupCount += other.GroupCount
	r.Alerts = append(r.Alerts, other.Alerts...)
	r.Groups = append(r.Groups, other.Groups...)
	r.Covered.add(other.Covered.Count, other.Covered.First...)
	r.Partly.add(other.Partly.Count, other.Partly.First...)
	r.Logs.add(other.Logs.Count, other.Logs.First...)
	r.HeldBack = append(r.HeldBack, other.HeldBack...)
	r.Escaping = append(r.Escaping, other.Escaping...)
}

func (r *Reach) finish(ctx context.Context, s *Set, q reachQuery) error {
	for _, names := range []*[]string{&r.Alerts, &r.Groups} {
		slices.Sort(*names)
		*names = first(*names, maxReached)
	}
	for _, names := range []*[]string{&r.HeldBack, &r.Escaping} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	if !q.Local {
		if why := s.whyUnseen(ctx, q.Query); why != "" {
			r.Missing = append(r.Missing, why)
		}
	}
	r.describe()
	return nil
}

// describe gives a warning's tone to what someone who adds the silence may not expect.
func (r *Reach) describe() {
	say := func(tone view.Tone, format string, args ...any) {
		r.Says = append(r.Says, view.Phrase{Text: fmt.Sprintf(format, args...), Tone: tone})
	}
	count := func(n int, thing string) string { return human.Count(float64(n), thing) }
	switch {
	case r.AlertCount > 0:
		say("", "It matches %s now: %s.", count(r.AlertCount, "alert"), Names{r.AlertCount, r.Alerts}.list("; "))
	case r.GroupCount+r.Logs.Count > 0 || len(r.Missing) > 0:
		say("", "It matches no alert now.")
	default:
		say(view.Warning, "It matches nothing: no alert that lagwatch has, or that its rules could raise, has these labels. Check the spelling.")
	}
	if r.Covered.Count > 0 {
		say("", "It covers %s: %s.", count(r.Covered.Count, "group"), r.Covered.list(", "))
	}
	if r.Partly.Count > 0 {
		say(view.Warning, "%s can still page, with %s: %s. It holds back only their %s.",
			count(r.Partly.Count, "group"), human.List(r.Escaping, 5), r.Partly.list(", "), human.List(r.HeldBack, 5))
	}
	if r.Logs.Count > 0 {
		say("", "It holds back alerts about the producers of %s: %s.", count(r.Logs.Count, "topic"), r.Logs.list(", "))
	}
	for _, why := range r.Missing {
		say(view.Unknown, "It may match more: %s", why)
	}
}
