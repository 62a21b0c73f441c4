package web

import (
	"time"

	"lagwatch/engine"
)

// GroupsBody is the answer of /api/v1/groups.
type GroupsBody struct {
	At     time.Time          `json:"at"`
	Groups []engine.GroupView `json:"groups"`
}

// GroupBody is the answer of /api/v1/groups/{group}.
type GroupBody struct {
	At    time.Time          `json:"at"`
	Group engine.GroupDetail `json:"group"`
}

// ErrorBody is the answer of an API route that fails.
type ErrorBody struct {
	Error string `json:"error"`
}

type alertsBody struct {
	At     time.Time   `json:"at"`
	Alerts []alertBody `json:"alerts"`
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

// Groups reads the body of /api/v1/groups.
func Groups(e *engine.Engine) GroupsBody { return GroupsBody{e.Now(), e.Groups()} }

// Group reads the body of /api/v1/groups/{group}, if the group is known.
func Group(e *engine.Engine, name string) (GroupBody, bool) {
	detail, found := e.Group(name)
	return GroupBody{e.Now(), detail}, found
}

func alerts(e *engine.Engine) alertsBody {
	body := alertsBody{At: e.Now(), Alerts: []alertBody{}}
	for _, a := range e.Alerts() {
		out := alertBody{
			Fingerprint: a.Fingerprint, State: a.State, Held: a.Held, SilencedBy: []string{},
			Labels: a.Labels, Annotations: a.Annotations, ActiveAt: a.ActiveAt,
		}
		if !a.FiredAt.IsZero() {
			out.FiredAt = &a.FiredAt
		}
		body.Alerts = append(body.Alerts, out)
	}
	return body
}
