package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers/incident"
)

// Alerts is a list of pending and firing alerts.
type Alerts struct {
	At     time.Time `json:"at"`
	Alerts []Alert   `json:"alerts"`
	Gaps
}

// An Alert is a pending or firing alert, with the ids of the silences that mute it.
type Alert struct {
	Fingerprint string            `json:"fingerprint"`
	State       alerting.State    `json:"state"`
	Held        bool              `json:"held"`
	Recovering  bool              `json:"recovering,omitempty"` // its group is catching up
	SilencedBy  []string          `json:"silenced_by"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	ActiveAt    time.Time         `json:"active_at"`
	FiredAt     *time.Time        `json:"fired_at"` // nil while it is pending

	// Receipts say whether it has reached each of its receivers. Only a Trouble has them. They are empty while it is
	// pending, and if its route has no receiver.
	Receipts []incident.Receipt `json:"receipts,omitzero"`
	Shown    view.Phrase        `json:"shown,omitzero"` // only in a Trouble
}

type alertsQuery struct {
	Query
	brief bool // leave the annotations empty
}

// The alerts include those about failing receivers.
var listAlerts = serve(&Question[alertsQuery, Alerts]{
	path:   "alerts",
	params: func(q *alertsQuery) []param { return q.with(q.owner(), flag("brief", &q.brief)) },
	answer: (*Set).alerts,
	merge:  adding((*Alerts).add),
})

func (s *Set) alerts(ctx context.Context, q alertsQuery) (Alerts, error) {
	read := s.ownAlerts
	if q.brief {
		read = s.ownBriefAlerts
	}
	own, err := read(ctx, q.Query)
	all := Alerts{At: now(), Alerts: make([]Alert, 0, len(own))}
	muting := s.Dispatcher.Muting()
	for _, a := range own {
		all.Alerts = append(all.Alerts, newAlert(a, muting(a.Labels)))
	}
	return all, err
}

// add lists LagwatchBlind once, though every replica has its own copy.
func (all *Alerts) add(other Alerts) {
	all.Alerts = append(all.Alerts, other.Alerts...)
	slices.SortStableFunc(all.Alerts, compareAlerts)
	all.Alerts = slices.CompactFunc(all.Alerts, func(a, b Alert) bool { return a.Fingerprint == b.Fingerprint })
}

func (s *Set) ownAlerts(ctx context.Context, q Query) ([]alerting.Alert, error) {
	all := s.Dispatcher.Alerts()
	err := s.each(q, func(w *Watched) error {
		alerts, err := w.alerts(ctx)
		all = append(all, alerts...)
		return err
	})
	return slices.DeleteFunc(all, func(a alerting.Alert) bool { return !q.picks(a.Group(), a.Labels) }), err
}

func readAlerts(visit visit) ([]alerting.Alert, error) {
	return tourIncidents(visit, view.AppendAlerts)
}

func (s *Set) ownBriefAlerts(ctx context.Context, q Query) ([]alerting.Alert, error) {
	outlines, err := s.ownOutlines(ctx, q)
	all, none := make([]alerting.Alert, 0, len(outlines)), map[string]string{}
	for _, o := range outlines {
		for _, sketch := range o.Alerts {
			a := sketch.Alert()
			a.Annotations = none
			all = append(all, a)
		}
	}
	return all, err
}

func newAlert(a alerting.Alert, silencedBy []string) Alert {
	alert := Alert{
		Fingerprint: a.Fingerprint,
		State:       a.State,
		Held:        a.Held,
		Recovering:  a.Recovering,
		SilencedBy:  silencedBy,
		Labels:      a.Labels,
		Annotations: a.Annotations,
		ActiveAt:    a.ActiveAt,
	}
	if !a.FiredAt.IsZero() {
		alert.FiredAt = &a.FiredAt
	}
	return alert
}

func compareAlerts(a, b Alert) int {
	return cmp.Or(
		cmp.Compare(a.Labels["cluster"], b.Labels["cluster"]),
		cmp.Compare(a.Labels["group"], b.Labels["group"]),
		cmp.Compare(a.Fingerprint, b.Fingerprint),
	)
}
