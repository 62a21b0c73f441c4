package query

import (
	"context"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers/policy"
)

// An Explanation says how each rule stands on one group.
type Explanation struct {
	At    time.Time       `json:"at"`
	Group view.Glance     `json:"group"`
	Held  string          `json:"held"` // why the group is not being judged; empty if it is
	Rules []RoutedVerdict `json:"rules"`

	Normal []view.Envelope `json:"normal"` // for each topic that it reads
	Growth *view.Growth    `json:"growth"` // nil unless some partition lags
	Link   *alerting.Link  `json:"link"`   // nil unless its trouble is shared, or comes from another group
}

// A RoutedVerdict is a rule's verdict, with the silences that mute its alert and the receivers that it goes to.
type RoutedVerdict struct {
	view.Verdict
	SilencedBy []string `json:"silenced_by"`
	GoesTo     []Route  `json:"goes_to"`
}

// A Route is a destination, and whether it is in a mute window.
type Route struct {
	policy.Destination
	Muted bool `json:"muted"`
}

// Explain says how each rule stands on one group.
var Explain = serve(aboutGroup("explain", func(s *Set, ctx context.Context, q Query) (Explanation, error) {
	routing := s.Dispatcher.Routing()
	muting := s.Dispatcher.Muting()
	return findOwnGroup(ctx, s, q, func(e *engine.Engine) (Explanation, bool) { return ReadExplanation(e, q.Group, routing, muting) })
}))

// ReadExplanation is Explain for a caller that holds the engine itself, as a replay does.
func ReadExplanation(e *engine.Engine, name string, routing policy.Routing, muting func(labels map[string]string) []string) (Explanation, bool) {
	explained, found := view.Explain(e, name)
	x := Explanation{At: e.Now(), Group: explained.Glance, Held: explained.Held, Rules: []RoutedVerdict{}}
	x.Normal = explained.Normal
	x.Growth = explained.Growth
	x.Link = explained.Link
	for _, verdict := range explained.Rules {
		routed := RoutedVerdict{Verdict: verdict, SilencedBy: []string{}, GoesTo: []Route{}}
		if len(verdict.Labels) > 0 {
			routed.SilencedBy = muting(verdict.Labels)
			routed.GoesTo = Routes(routing, verdict.Labels, x.At)
		}
		x.Rules = append(x.Rules, routed)
	}
	return x, found
}

// Routes returns where an alert with these labels goes at a time.
func Routes(routing policy.Routing, labels map[string]string, at time.Time) []Route {
	routes := []Route{}
	for _, d := range routing.Destinations(labels) {
		routes = append(routes, Route{Destination: d, Muted: routing.Muted(d, at)})
	}
	return routes
}
