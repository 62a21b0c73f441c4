// Package pagerduty sends incidents to PagerDuty's Events API v2.
//
// It leaves out info alerts. PagerDuty does not page again when an open alert gets worse, so each rise to
// critical opens an alert of its own.
package pagerduty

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

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
	"lagwatch/notifiers/webclient"
	"lagwatch/rules"
)

const (
	standardURL = "https://events.pagerduty.com/v2/enqueue"
	keyLength   = 32   // characters
	maxSummary  = 1024 // characters

	// PagerDuty accepts 120 events in any minute. A burst plus a minute's refill must fit in that.
	burst     = 30
	perMinute = 90
)

type notifier struct {
	url, key notifiers.Secret
	client   *webclient.Client
	limiter  *rate.Limiter
	notes    notifiers.Notes // an openAlerts for each open incident
}

// New returns the receiver of one integration. If url is empty, it uses the standard address.
func New(routingKey, url string, guard *netguard.Guard, notes notifiers.Notes) (notifiers.Receiver, error) {
	address, err := webclient.ParseURL(cmp.Or(url, standardURL), guard)
	if err != nil {
		return notifiers.Receiver{}, err
	}
	key := notifiers.Hide(routingKey)
	if len(key()) != keyLength {
		return notifiers.Receiver{}, errors.New("the routing key must be the 32 characters of an Events API v2 integration")
	}
	traits := notifiers.Traits{Address: notifiers.AddressOf(address(), key()), HearsStorms: true, IgnoresStrayResolves: true}
	return notifiers.Receiver{Traits: traits, Notifier: &notifier{
		url:     address,
		key:     key,
		client:  webclient.New(webclient.Access{Guard: guard}),
		notes:   notes,
		limiter: rate.NewLimiter(rate.Every(time.Minute/perMinute), burst),
	}}, nil
}

type event struct {
	RoutingKey string              `json:"routing_key"`
	Action     string              `json:"event_action"`
	DedupKey   string              `json:"dedup_key"`
	Payload    map[string]any      `json:"payload,omitempty"`
	Client     string              `json:"client,omitempty"`
	ClientURL  string              `json:"client_url,omitempty"`
	Links      []map[string]string `json:"links,omitempty"`
}

// openAlerts are what may be open in PagerDuty for one incident. They are stored as JSON, so the tags must not change.
type openAlerts struct {
	Severity rules.Severity `json:"severity"` // of the last message
	Open     []int          `json:"open"`     // oldest first; the first alert has the number 0, and each rise the next
}

// follow takes in a message before it is sent, since an attempt that fails may still have arrived.
func (known *openAlerts) follow(m notifiers.Message) {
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

// mayHaveRisen is for the closing of a critical page that had a warning too, or of which nothing is known since the state was lost.
func mayHaveRisen(m notifiers.Message) bool {
	hadWarning := slices.ContainsFunc(m.Alerts, func(a alerting.Alert) bool { return a.Severity == rules.Warning })
	return !m.Firing() && m.Alerts[0].Severity == rules.Critical && (hadWarning || m.Incident() == "")
}

func (p *notifier) Notify(ctx context.Context, gate notifiers.Gate, m notifiers.Message) error {
	key := m.Subject().Note("pagerduty")
	var known openAlerts
	switch hasNote := json.Unmarshal(p.notes.Get(key), &known) == nil; {
	case !hasNote && m.Reason == notifiers.Escalated:
		known = openAlerts{Severity: rules.Warning, Open: []int{0}}
	case !hasNote && mayHaveRisen(m):
		known.Open = []int{0, 1}
	}
	save := func() {
		note, _ := json.Marshal(known) // none of its types can fail to marshal
		p.notes.Set(key, note)
	}

	paging := m
	paging.Alerts = slices.DeleteFunc(slices.Clone(m.Alerts), func(a alerting.Alert) bool { return a.Severity == rules.Info })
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
		if err := p.send(ctx, gate, paging, "trigger", known.Open[latest]); err != nil {
			return err
		}
	}
	for _, number := range over {
		if err := p.send(ctx, gate, paging, "resolve", number); err != nil {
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

func (p *notifier) send(ctx context.Context, gate notifiers.Gate, m notifiers.Message, action string, number int) error {
	// The key is hashed because PagerDuty allows it only 255 characters.
	e := event{RoutingKey: p.key(), Action: action, DedupKey: notifiers.Hash(m.GroupKey())}
	if number > 0 {
		e.DedupKey += fmt.Sprint("-", number)
	}
	if action == "trigger" {
		e.describe(m)
	}
	body, _ := json.Marshal(e) // cannot fail: the event holds only strings

	if err := gate.AwaitPace(ctx, p.limiter); err != nil {
		return err
	}
	_, err := p.client.PostJSON(ctx, gate, p.url(), nil, body)
	if refused, is := errors.AsType[*notifiers.Error](err); is && refused.Status == http.StatusBadRequest {
		refused.Hint = "check the routing key, and that its integration is of the Events API v2"
	}
	return err
}

// describe gives a trigger what it says of the incident.
func (e *event) describe(m notifiers.Message) {
	const longestDetail = 1000 // keeps the whole event far below PagerDuty's limit of 512 kB
	text := m.Text()
	lead := m.Alerts[0]

	details := map[string]any{}
	for _, fields := range []map[string]string{lead.Annotations, lead.Labels} {
		for name, value := range fields {
			details[name] = human.Shorten(value, longestDetail)
		}
	}
	if len(text.Others) > 0 {
		details["also"] = text.Others
	}

	summary := cmp.Or(text.Headline, m.Title(lead.Labels["alertname"]))
	if origin := m.Origin(); origin != "" { // the summary is all that a call or a text message gives
		summary += " (origin: " + human.Printable(origin) + ")"
	}

	e.Client = "lagwatch"
	e.ClientURL = m.Link()
	e.Payload = map[string]any{
		"summary":        human.Shorten(summary, maxSummary),
		"severity":       lead.Severity.String(),
		"source":         cmp.Or(m.Cluster, "lagwatch"),
		"component":      human.Shorten(m.Name(), 255),
		"class":          lead.Annotations["cause"],
		"timestamp":      m.Onset.UTC().Format(time.RFC3339),
		"custom_details": details,
	}
	if text.Runbook != "" {
		e.Links = []map[string]string{{"href": text.Runbook, "text": "Runbook"}}
	}
}
