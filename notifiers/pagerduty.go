package notifiers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/engine"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/netguard"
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
	notes    Notes // a pagerDutyAlerts for each open incident
}

// NewPagerDuty returns a notifier for PagerDuty's Events API v2. If url is empty, it uses the standard address.
//
// The notifier leaves out info alerts. PagerDuty does not page again when an open alert gets worse, so each rise to
// critical opens an alert of its own.
func NewPagerDuty(routingKey, url string, guard *netguard.Guard, notes Notes) (Notifier, error) {
	access := Access{Guard: guard}
	address, err := access.parseURL(cmp.Or(url, pagerDutyURL))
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
		client:  access.client(),
		notes:   notes,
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

// pagerDutyAlerts are what may be open in PagerDuty for one incident. They are stored as JSON, so the tags must not change.
type pagerDutyAlerts struct {
	Severity rules.Severity `json:"severity"` // of the last message
	Open     []int          `json:"open"`     // oldest first; the first alert has the number 0, and each rise the next
}

// follow takes in a message before it is sent, since an attempt that fails may still have arrived.
func (known *pagerDutyAlerts) follow(m Message) {
	severity := m.Alerts[0].Severity
	isRise := known.Severity == rules.Warning && severity == rules.Critical
	switch {
	case isRise && len(known.Open) > 0 && m.Firing():
		known.Open = append(known.Open, known.Open[len(known.Open)-1]+1)
	case severity > rules.Info && len(known.Open) == 0:
		known.Open = []int{0}
	}
	known.Severity = severity
}

func (p *pagerDuty) Notify(ctx context.Context, m Message) error {
	key := NoteKey{m.Cluster, m.Group, "pagerduty"}
	var known pagerDutyAlerts
	if json.Unmarshal(p.notes.Get(key), &known) != nil && m.Reason == Escalated { // it was opened without a note
		known = pagerDutyAlerts{Severity: rules.Warning, Open: []int{0}}
	}
	save := func() {
		note, _ := json.Marshal(known) // none of its types can fail to marshal
		p.notes.Set(key, note)
	}

	paging := m
	paging.Alerts = slices.DeleteFunc(slices.Clone(m.Alerts), func(a engine.Alert) bool { return a.Severity == rules.Info })
	if len(paging.Alerts) == 0 {
		known.follow(m)
	} else {
		known.follow(paging)
	}
	save()

	// While the incident lasts, its first alert and its latest stay open.
	over := slices.Clone(known.Open)
	if paging.Firing() {
		latest := len(known.Open) - 1
		over = over[min(1, latest):latest]
		if err := p.send(ctx, paging, "trigger", known.Open[latest]); err != nil {
			return err
		}
	}
	for _, number := range over {
		if err := p.send(ctx, paging, "resolve", number); err != nil {
			return err
		}
	}

	known.Open = slices.DeleteFunc(known.Open, func(number int) bool { return slices.Contains(over, number) })
	if m.Firing() {
		save()
	} else {
		p.notes.Set(key, nil)
	}
	return nil
}

func (p *pagerDuty) send(ctx context.Context, m Message, action string, number int) error {
	// The key is hashed because PagerDuty allows it only 255 characters.
	event := pagerDutyEvent{RoutingKey: p.key(), Action: action, DedupKey: sha256Hex(m.groupKey())}
	if number > 0 {
		event.DedupKey += fmt.Sprint("-", number)
	}
	if action == "trigger" {
		event.describe(m)
	}
	body, _ := json.Marshal(event) // cannot fail: the event holds only strings

	if err := awaitPace(ctx, p.limiter); err != nil {
		return err
	}
	_, err := postJSON(ctx, p.client, p.url(), nil, body)
	if refused, is := errors.AsType[*receiverError](err); is && refused.status == http.StatusBadRequest {
		refused.hint = "check the routing key, and that its integration is of the Events API v2"
	}
	return err
}

// describe gives a trigger what it says of the incident.
func (e *pagerDutyEvent) describe(m Message) {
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
