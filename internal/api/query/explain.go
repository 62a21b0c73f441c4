package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/policy"
)

// An Explanation says how each rule stands on one group.
type Explanation struct {
	At    time.Time       `json:"at"`
	Group view.Glance     `json:"group"`
	Held  string          `json:"held"` // why the group is not being judged; empty if it is
	Rules []RoutedVerdict `json:"rules"`

	Answer      string      `json:"answer"`      // why it has an alert, or why it has none
	Description string      `json:"description"` // empty unless it is judged and has a cause
	NextStep    string      `json:"next_step"`
	GrowthTable *view.Table `json:"growth_table,omitempty"`

	Normal []view.Envelope `json:"normal"` // for each topic that it reads
	Growth *view.Growth    `json:"growth"` // nil unless some partition lags
	Link   *alerting.Link  `json:"link"`   // nil unless its trouble is shared, or comes from another group
}

// A RoutedVerdict is a rule's verdict, with the silences that mute its alert and the receivers that it goes to.
type RoutedVerdict struct {
	view.Verdict
	SilencedBy []string `json:"silenced_by"`
	GoesTo     []Route  `json:"goes_to"`

	Shown   view.Phrase `json:"shown"`
	Routing string      `json:"routing"` // the silences and the receivers in words; empty if it is unmatched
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
}).inWords((*Explanation).AddWords))

// ReadExplanation is Explain for a caller that holds the engine itself, as a replay does. The caller then adds the words.
func ReadExplanation(e *engine.Engine, name string, routing policy.Routing, muting func(labels map[string]string) []string) (Explanation, bool) {
	explained, found := view.Explain(e, name)
	x := Explanation{At: e.Now(), Group: explained.Glance, Held: explained.Held, Rules: []RoutedVerdict{}}
	x.Normal = explained.Normal
	x.Growth = explained.Growth
	x.Link = explained.Link
	if x.Held == "" && x.Group.IsJudged() && x.Group.Cause != noCause {
		x.Description, x.NextStep = explained.Description, explained.NextStep
	}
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

// AddWords needs no engine, so no loop waits for it.
func (x *Explanation) AddWords() {
	x.Group.Shown = new(x.Group.Show())
	for i := range x.Rules {
		v := &x.Rules[i]
		v.Shown = v.Show()
		v.Routing = v.showRouting()
	}
	if x.Growth != nil {
		x.GrowthTable = new(x.Growth.Table())
	}
	x.Answer = x.answer()
}

// answer needs the verdicts to be sorted, with those that fire first.
func (x *Explanation) answer() string {
	var firing []string
	for _, v := range x.Rules {
		if v.State == string(alerting.StateFiring) {
			firing = append(firing, v.Rule)
		}
	}
	isHeldBack := func(v RoutedVerdict) bool { return v.Held != "" && len(v.Expr) > 0 && v.Expr[0].Value == "true" }
	held := slices.IndexFunc(x.Rules, isHeldBack)
	switch {
	case !x.Group.IsJudged() || (x.Held != "" && len(firing) == 0):
		return "It is not judged, because " + cmp.Or(x.Held, "its watermarks are stale") + "."
	case len(firing) > 0:
		return "Firing: " + human.List(slices.Compact(firing), 5) + ". " + x.Rules[0].Routing
	case x.Group.Status == view.StatusPending && len(x.Rules) > 0:
		return fmt.Sprintf("No alert fires yet. %s is %s.", x.Rules[0].Rule, x.Rules[0].Shown.Text)
	case held >= 0:
		return fmt.Sprintf("No alert fires. The condition of %s holds, but %s.", x.Rules[held].Rule, x.Rules[held].Held)
	case x.Group.Status == view.StatusBehind:
		return "No alert fires. It was behind before lagwatch first saw it, and has got no worse."
	case x.Group.Cause != noCause:
		return "No alert fires. It is behind, but not by enough for any rule."
	case x.Group.Status == view.StatusPartial:
		return "No alert fires, but only some of it can be judged."
	default:
		return "No alert fires, because no rule's condition holds."
	}
}

func (v *RoutedVerdict) showRouting() string {
	switch {
	case len(v.Labels) == 0:
		return ""
	case len(v.SilencedBy) > 0:
		return "It is silenced by " + strings.Join(v.SilencedBy, ", ") + ", and would go to " + ShowRoutes(v.GoesTo) + "."
	case v.State == string(alerting.StateFiring):
		return "It goes to " + ShowRoutes(v.GoesTo) + "."
	default:
		return "It would go to " + ShowRoutes(v.GoesTo) + "."
	}
}

// Routes returns where an alert with these labels goes at a time.
func Routes(routing policy.Routing, labels map[string]string, at time.Time) []Route {
	routes := []Route{}
	for _, d := range routing.Destinations(labels) {
		routes = append(routes, Route{Destination: d, Muted: routing.Muted(d, at)})
	}
	return routes
}

// ShowRoutes names the receivers of an alert.
func ShowRoutes(routes []Route) string {
	var parts []string
	for _, r := range routes {
		part := r.Receiver
		if r.Route > 0 {
			part += fmt.Sprintf(" by route %d", r.Route)
		}
		if r.Muted {
			part += ", which is in a mute window"
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, "; "), "no receiver")
}
