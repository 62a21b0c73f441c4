package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/engine"
)

// Alerts is a list of pending and firing alerts.
type Alerts struct {
	At      time.Time `json:"at"`
	Alerts  []Alert   `json:"alerts"`
	Missing []string  `json:"missing,omitempty"` // why some replicas' alerts are left out
}

// An Alert is a pending or firing alert, with the ids of the silences that mute it.
type Alert struct {
	Fingerprint string            `json:"fingerprint"`
	State       engine.State      `json:"state"`
	Held        bool              `json:"held"`
	Recovering  bool              `json:"recovering,omitempty"` // its group is catching up
	SilencedBy  []string          `json:"silenced_by"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	ActiveAt    time.Time         `json:"active_at"`
	FiredAt     *time.Time        `json:"fired_at"` // nil while it is pending
}

// Alerts lists the alerts that a query covers, and those about failing receivers.
func (s *Set) Alerts(ctx context.Context, q Query) (Alerts, error) {
	own, err := s.ownAlerts(ctx, q)
	if err != nil {
		return Alerts{}, err
	}
	all := Alerts{At: now(), Alerts: []Alert{}}
	silences := s.Dispatcher.Silences()
	for _, a := range own {
		all.Alerts = append(all.Alerts, newAlert(a, silences.Muting(a.Labels, all.At)))
	}

	others, missing := peerParts[Alerts](ctx, s, q, "alerts", nil)
	all.Missing = missing
	if len(others) == 0 {
		return all, nil
	}
	for _, other := range others {
		all.Alerts = append(all.Alerts, other.Alerts...)
	}
	// Every replica has its own copy of LagwatchBlind, which is to be listed once.
	slices.SortStableFunc(all.Alerts, compareAlerts)
	all.Alerts = slices.CompactFunc(all.Alerts, func(a, b Alert) bool { return a.Fingerprint == b.Fingerprint })
	return all, nil
}

func (s *Set) ownAlerts(ctx context.Context, q Query) ([]engine.Alert, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return nil, err
	}
	all := s.Dispatcher.Alerts()
	for _, w := range clusters {
		alerts, err := w.alerts.get(ctx, w.loop, (*engine.Engine).Alerts)
		if err != nil {
			return nil, err
		}
		all = append(all, alerts...)
	}
	return all, nil
}

func newAlert(a engine.Alert, silencedBy []string) Alert {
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
