package webhook

import (
	"maps"
	"time"

	"lagwatch/notifiers"
)

// maxPayloadAlerts bounds a body at 1 to 2 MB. The worst alerts are kept, and the rest counted.
const maxPayloadAlerts = 1000

// A Payload is Alertmanager's webhook body, version 4, with sentAt added.
type Payload struct {
	Version           string            `json:"version"`
	GroupKey          string            `json:"groupKey"`
	TruncatedAlerts   int               `json:"truncatedAlerts"`
	Status            string            `json:"status"`
	Receiver          string            `json:"receiver"`
	Reason            notifiers.Reason  `json:"notification_reason"`
	SentAt            time.Time         `json:"sentAt"`
	GroupLabels       map[string]string `json:"groupLabels"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	ExternalURL       string            `json:"externalURL"`
	Alerts            []payloadAlert    `json:"alerts"`
}

type payloadAlert struct {
	Status       string            `json:"status"`
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"` // the zero time while the alert fires
	GeneratorURL string            `json:"generatorURL"`
	Fingerprint  string            `json:"fingerprint"`
}

// PayloadOf gives the body of a request that has no body of the user's.
func PayloadOf(m notifiers.Message) Payload {
	p := Payload{
		Version:         "4",
		GroupKey:        m.GroupKey(),
		TruncatedAlerts: len(m.Alerts) - m.Listed(maxPayloadAlerts),
		Status:          m.Status(),
		Receiver:        m.Receiver,
		Reason:          m.Reason,
		SentAt:          m.At.UTC(),
		GroupLabels:     map[string]string{"cluster": m.Cluster, "group": m.Group},
		ExternalURL:     m.ExternalURL,
	}
	if m.IsOfLog() {
		p.GroupLabels["topic"] = m.Alerts[0].Labels["topic"]
	}
	for name := range p.GroupLabels {
		if _, has := m.Alerts[0].Labels[name]; !has { // lagwatch's own alerts lack one or both
			delete(p.GroupLabels, name)
		}
	}

	for _, a := range m.Alerts[:len(m.Alerts)-p.TruncatedAlerts] {
		annotations := m.AnnotationsOf(a)
		p.Alerts = append(p.Alerts, payloadAlert{
			Status:       string(a.State),
			Labels:       a.Labels,
			Annotations:  annotations,
			StartsAt:     a.FiredAt,
			EndsAt:       a.ResolvedAt,
			GeneratorURL: m.Link(),
			Fingerprint:  a.Fingerprint,
		})
		p.CommonLabels = common(p.CommonLabels, a.Labels)
		p.CommonAnnotations = common(p.CommonAnnotations, annotations)
	}
	return p
}

// common removes from shared the entries that next does not have. For the first alert, shared is nil, and common
// returns a copy of next.
func common(shared, next map[string]string) map[string]string {
	if shared == nil {
		return maps.Clone(next)
	}
	maps.DeleteFunc(shared, func(name, value string) bool { return next[name] != value })
	return shared
}
