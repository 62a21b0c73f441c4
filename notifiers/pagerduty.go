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
	pagerDutyURL        = "https://events.pagerduty.com/v2/enqueue"
	pagerDutyKeyLength  = 32   // characters
	maxPagerDutySummary = 1024 // characters

	// PagerDuty accepts 120 events in any minute. A burst plus a minute's refill must fit in that.
	pagerDutyBurst     = 30
	pagerDutyPerMinute = 90
)

type pagerDuty struct {
	url, key secret
	client   *http.Client
	limiter  *rate.Limiter
}

// NewPagerDuty returns a notifier for PagerDuty's Events API v2. If url is empty, it uses the standard address.
//
// The notifier leaves out info alerts. PagerDuty does not page again when an open alert gets worse, so an
// incident that opened as info would never wake anyone.
func NewPagerDuty(routingKey, url string) (Notifier, error) {
	address, err := parseSecretURL(cmp.Or(url, pagerDutyURL))
	if err != nil {
		return nil, err
	}
	key := hide(routingKey)
	if len(key()) != pagerDutyKeyLength {
		return nil, errors.New("the routing key must be the 32 characters of an Events API v2 integration")
	}
	return &pagerDuty{
		url:     address,
		key:     key,
		client:  Access{}.client(),
		limiter: rate.NewLimiter(rate.Every(time.Minute/pagerDutyPerMinute), pagerDutyBurst),
	}, nil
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

	// The key is hashed because PagerDuty allows it only 255 characters.
	event := pagerDutyEvent{RoutingKey: p.key(), Action: "resolve", DedupKey: sha256Hex(m.groupKey())}
	if m.Firing() {
		event.trigger(m)
	}
	body, _ := json.Marshal(event) // cannot fail: the event holds only strings

	if err := awaitPace(ctx, p.limiter); err != nil {
		return err
	}
	_, err := postJSON(ctx, p.client, p.url(), nil, body)

	// Every event is within PagerDuty's limits, so what a 400 refuses is the routing key.
	if refused, is := errors.AsType[*receiverError](err); is && refused.status == http.StatusBadRequest {
		refused.class = needsOperator
		refused.hint = "check the routing key, and that its integration is of the Events API v2"
	}
	return err
}

// trigger turns the event into one that opens or updates the incident.
func (e *pagerDutyEvent) trigger(m Message) {
	const longestDetail = 1000 // keeps the whole event far below PagerDuty's limit of 512 kB
	text := newMessageText(m)
	lead := m.Alerts[0]

	details := map[string]any{}
	for _, fields := range []map[string]string{lead.Annotations, lead.Labels} {
		for name, value := range fields {
			details[name] = human.Shorten(value, longestDetail)
		}
	}
	if len(text.others) > 0 {
		details["also"] = text.others
	}

	summary := cmp.Or(text.headline, lead.Labels["alertname"])
	if origin := m.origin(); origin != "" { // the summary is all that a call or a text message gives
		summary += " (origin: " + human.Printable(origin) + ")"
	}

	e.Action = "trigger"
	e.Client = "lagwatch"
	e.ClientURL = m.link()
	e.Payload = map[string]any{
		"summary":        human.Shorten(summary, maxPagerDutySummary),
		"severity":       lead.Severity.String(),
		"source":         cmp.Or(m.Cluster, "lagwatch"),
		"component":      human.Shorten(m.subject(), 255),
		"class":          lead.Annotations["cause"],
		"timestamp":      m.Since.UTC().Format(time.RFC3339),
		"custom_details": details,
	}
	if text.runbook != "" {
		e.Links = []map[string]string{{"href": text.runbook, "text": "Runbook"}}
	}
}
