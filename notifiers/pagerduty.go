package notifiers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/engine"
	"lagwatch/internal/human"
	"lagwatch/rules"
)

const (
	pagerDutyURL     = "https://events.pagerduty.com/v2/enqueue"
	pagerDutyKey     = 32   // characters
	pagerDutySummary = 1024 // characters
	// It takes 120 events in any minute. A burst and a minute's refill must fit in that.
	pagerDutyBurst, pagerDutyPerMinute = 30, 90
)

type pagerDuty struct {
	url, key secret
	client   *http.Client
	pace     *rate.Limiter
}

// NewPagerDuty sends each incident to PagerDuty's Events API v2, at its usual address if url is empty.
//
// It leaves out info alerts. PagerDuty does not page again when an open alert grows worse, so
// an incident that opened as info would never wake anyone.
func NewPagerDuty(routingKey, url string) (Notifier, error) {
	address, err := parseSecretURL(cmp.Or(url, pagerDutyURL))
	if err != nil {
		return nil, err
	}
	key := hide(routingKey)
	if len(key()) != pagerDutyKey {
		return nil, errors.New("the routing key must be the 32 characters of an Events API v2 integration")
	}
	return &pagerDuty{address, key, Access{}.client(), rate.NewLimiter(rate.Every(time.Minute/pagerDutyPerMinute), pagerDutyBurst)}, nil
}

type pagerDutyEvent struct {
	RoutingKey string              `json:"routing_key"`
	Action     string              `json:"event_action"`
	DedupKey   string              `json:"dedup_key"`
	Payload    map[string]any      `json:"payload,omitempty"`
	Client     string              `json:"client,omitempty"`
	ClientURL  string              `json:"client_url,omitempty"`
	Links      []map[string]string `json:"links,omitempty"`
}

func (p *pagerDuty) Notify(ctx context.Context, m Message) error {
	m.Alerts = slices.DeleteFunc(slices.Clone(m.Alerts), func(a engine.Alert) bool { return a.Severity == rules.Info })
	if len(m.Alerts) == 0 {
		return nil
	}
	event := pagerDutyEvent{RoutingKey: p.key(), Action: "resolve", DedupKey: digestOf(m.groupKey())}
	if m.Firing() {
		event.trigger(m)
	}
	body, _ := json.Marshal(event) // it holds only strings
	if err := p.pace.Wait(ctx); err != nil {
		return err
	}
	_, err := postJSON(ctx, p.client, p.url(), nil, body)
	return err
}

func (e *pagerDutyEvent) trigger(m Message) {
	const longestDetail = 1000 // so that the whole stays far below 512 kB
	b, lead := newBrief(m), m.Alerts[0]
	details := map[string]any{}
	for _, fields := range []map[string]string{lead.Annotations, lead.Labels} {
		for name, value := range fields {
			details[name] = human.Shorten(value, longestDetail)
		}
	}
	if len(b.others) > 0 {
		details["also"] = b.others
	}
	e.Action, e.Client, e.ClientURL = "trigger", "lagwatch", m.link()
	e.Payload = map[string]any{
		"summary": human.Shorten(cmp.Or(b.headline, lead.Labels["alertname"]), pagerDutySummary), "severity": lead.Severity.String(),
		"source": cmp.Or(m.Cluster, "lagwatch"), "component": human.Shorten(m.Group, 255), "class": lead.Annotations["cause"],
		"timestamp": m.Since.UTC().Format(time.RFC3339), "custom_details": details,
	}
	if b.runbook != "" {
		e.Links = []map[string]string{{"href": b.runbook, "text": "Runbook"}}
	}
}
