package notifiers

import (
	"encoding/json"
	"maps"
	"time"
)

// maxPayloadAlerts bounds a body at about 1 MB. The worst alerts are kept, and the rest counted.
const maxPayloadAlerts = 1000

// payload is Alertmanager's webhook body, version 4, with sentAt added.
type payload struct {
	Version           string            `json:"version"`
	GroupKey          string            `json:"groupKey"`
	TruncatedAlerts   int               `json:"truncatedAlerts"`
	Status            string            `json:"status"`
	Receiver          string            `json:"receiver"`
	Reason            Reason            `json:"notification_reason"`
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
	EndsAt       time.Time         `json:"endsAt"` // the zero time while it fires
	GeneratorURL string            `json:"generatorURL"`
	Fingerprint  string            `json:"fingerprint"`
}

// MarshalJSON gives the body that a webhook is sent.
func (m Message) MarshalJSON() ([]byte, error) {
	p := payload{
		Version: "4", Status: m.status(), ExternalURL: m.ExternalURL, Receiver: m.Receiver, Reason: m.Reason, SentAt: m.At.UTC(),
		GroupKey:        m.groupKey(),
		GroupLabels:     map[string]string{"cluster": m.Cluster, "group": m.Group},
		TruncatedAlerts: max(0, len(m.Alerts)-maxPayloadAlerts),
	}
	maps.DeleteFunc(p.GroupLabels, func(name, _ string) bool { _, has := m.Alerts[0].Labels[name]; return !has })
	for _, a := range m.Alerts[:len(m.Alerts)-p.TruncatedAlerts] {
		p.Alerts = append(p.Alerts, payloadAlert{
			Status: string(a.State), Labels: a.Labels, Annotations: a.Annotations,
			StartsAt: a.FiredAt, EndsAt: a.ResolvedAt, Fingerprint: a.Fingerprint, GeneratorURL: m.link(),
		})
		p.CommonLabels, p.CommonAnnotations = common(p.CommonLabels, a.Labels), common(p.CommonAnnotations, a.Annotations)
	}
	return json.Marshal(p)
}

// common narrows what is shared so far, which is nil before the first, to what next has too.
func common(shared, next map[string]string) map[string]string {
	if shared == nil {
		return maps.Clone(next)
	}
	maps.DeleteFunc(shared, func(name, value string) bool { return next[name] != value })
	return shared
}
