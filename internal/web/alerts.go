package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/notifiers"
)

type alertsBody struct {
	At      time.Time   `json:"at"`
	Alerts  []alertBody `json:"alerts"`
	Missing []string    `json:"missing,omitempty"` // why some replicas' alerts are left out
}

type alertBody struct {
	Fingerprint string            `json:"fingerprint"`
	State       engine.State      `json:"state"`
	Held        bool              `json:"held"`
	SilencedBy  []string          `json:"silenced_by"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	ActiveAt    time.Time         `json:"active_at"`
	FiredAt     *time.Time        `json:"fired_at"`
}

func silencing(silences []notifiers.Silence, labels map[string]string, at time.Time) []string {
	ids := []string{}
	for _, s := range silences {
		if s.Mutes(labels, at) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (s *Server) alerts(r *http.Request) (any, error) { return s.listAlerts(r) }

func (s *Server) listAlerts(r *http.Request) (alertsBody, error) {
	clusters, err := s.chosen(r)
	alerts := s.Dispatcher.Alerts()
	for i := 0; i < len(clusters) && err == nil; i++ {
		var some []engine.Alert
		some, err = clusters[i].alerts.get(r.Context())
		alerts = append(alerts, some...)
	}
	body, silences := alertsBody{At: now(), Alerts: []alertBody{}}, s.Dispatcher.Silences()
	for _, a := range alerts {
		out := alertBody{
			Fingerprint: a.Fingerprint, State: a.State, Held: a.Held, SilencedBy: silencing(silences, a.Labels, body.At),
			Labels: a.Labels, Annotations: a.Annotations, ActiveAt: a.ActiveAt,
		}
		if !a.FiredAt.IsZero() {
			out.FiredAt = &a.FiredAt
		}
		body.Alerts = append(body.Alerts, out)
	}
	others, missing := parts[alertsBody](s, r)
	for _, other := range others {
		body.Alerts = append(body.Alerts, other.Alerts...)
	}
	body.Missing = missing
	if len(others) > 0 { // each has its own LagwatchBlind
		slices.SortStableFunc(body.Alerts, func(a, b alertBody) int {
			return cmp.Or(cmp.Compare(a.Labels["cluster"], b.Labels["cluster"]), cmp.Compare(a.Labels["group"], b.Labels["group"]), cmp.Compare(a.Fingerprint, b.Fingerprint))
		})
		body.Alerts = slices.CompactFunc(body.Alerts, func(a, b alertBody) bool { return a.Fingerprint == b.Fingerprint })
	}
	return body, err
}

// ExplainBody is the answer of /api/v1/explain/{group}.
type ExplainBody struct {
	At    time.Time        `json:"at"`
	Group engine.GroupView `json:"group"`
	Held  string           `json:"held"`
	Rules []RoutedVerdict  `json:"rules"`
}

// A RoutedVerdict also says where a rule's alert goes, or would.
type RoutedVerdict struct {
	engine.Verdict
	SilencedBy []string `json:"silenced_by"`
	GoesTo     []Route  `json:"goes_to"`
}

// A Route is a destination, and whether it is in a mute window.
type Route struct {
	notifiers.Destination
	Muted bool `json:"muted"`
}

// Routes gives where labels go at a time.
func Routes(routing notifiers.Routing, labels map[string]string, at time.Time) []Route {
	routes := []Route{}
	for _, d := range routing.Destinations(labels) {
		routes = append(routes, Route{d, routing.Muted(d, at)})
	}
	return routes
}

// Explain reads the body of /api/v1/explain/{group}, if the group is known.
func Explain(e *engine.Engine, name string, routing notifiers.Routing, silences []notifiers.Silence) (ExplainBody, bool) {
	x, found := e.Explain(name)
	body := ExplainBody{At: e.Now(), Group: x.GroupView, Held: x.Held, Rules: []RoutedVerdict{}}
	for _, v := range x.Rules {
		routed := RoutedVerdict{v, []string{}, []Route{}}
		if len(v.Labels) > 0 {
			routed.SilencedBy, routed.GoesTo = silencing(silences, v.Labels, body.At), Routes(routing, v.Labels, body.At)
		}
		body.Rules = append(body.Rules, routed)
	}
	return body, found
}

func (s *Server) explain(r *http.Request) (any, error) {
	routing, silences := s.Dispatcher.Routing(), s.Dispatcher.Silences()
	return ofGroup(s, r, func(e *engine.Engine, name string) (ExplainBody, bool) { return Explain(e, name, routing, silences) })
}
