package dispatch

import (
	"context"
	"maps"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/outbox"
	"lagwatch/notifiers/policy"
)

const (
	maxResults = 50_000 // incidents, counted once for each receiver
	// savingTakes is how long a message may take from the policy to its outbox before it is taken to be another run's.
	savingTakes = 10 * time.Second
)

// A Receipt says whether one firing alert has reached one receiver.
type Receipt struct {
	Receiver string    `json:"receiver"`
	State    string    `json:"state"`
	At       time.Time `json:"at,omitzero"` // when it was delivered or given up on; if that is unknown, when it was decided on
	Why      string    `json:"why"`         // empty if it was delivered
}

// The states of a receipt.
const (
	Delivered = "delivered"
	Waiting   = "waiting" // nothing has gone wrong
	Failing   = "failing" // it will be tried again
	Lost      = "lost"    // it was given up on
	Muted     = "muted"
	Unknown   = "unknown"
)

// A result is how the first message with an alert ended, or the last if none was delivered.
type result struct {
	firedAt time.Time // which tells one firing of an alert from the next
	receipt Receipt
}

// A resultLog remembers what each receiver has had of its open incidents, by fingerprint. It is not stored.
// Only a receiver's own outbox writes its entries, and a map is never changed once it is in the cache.
type resultLog struct {
	*lru.Cache[notifiers.IncidentKey, map[string]result]
}

func newResultLog() resultLog {
	cache, _ := lru.New[notifiers.IncidentKey, map[string]result](maxResults) // it fails only for a size below 1
	return resultLog{cache}
}

func (l resultLog) add(m notifiers.Message, err error) {
	key := m.IncidentKey()
	if !m.Firing() {
		l.Remove(key)
		return
	}
	receipt := Receipt{Receiver: m.Receiver, State: Delivered, At: time.Now().UTC()}
	if err != nil {
		receipt.State = Lost
		receipt.Why = err.Error()
	}
	earlier, _ := l.Get(key)
	results := map[string]result{}
	for _, a := range m.Alerts {
		results[a.Fingerprint] = result{firedAt: a.FiredAt, receipt: receipt}
		if first := earlier[a.Fingerprint]; first.receipt.State == Delivered && first.firedAt.Equal(a.FiredAt) {
			results[a.Fingerprint] = first
		}
	}
	l.Add(key, results)
}

func (l resultLog) receipt(receiver string, a alerting.Alert) (Receipt, bool) {
	results, _ := l.Peek(notifiers.IncidentKey{Receiver: receiver, Subject: notifiers.SubjectOf(a)})
	r, found := results[a.Fingerprint]
	return r.receipt, found && r.firedAt.Equal(a.FiredAt)
}

// Receipts gives those of some firing alerts, by fingerprint. An alert has one for each receiver that it is routed to,
// or was when it was sent.
func (d *Dispatcher) Receipts(ctx context.Context, alerts []alerting.Alert) (map[string][]Receipt, error) {
	// These are read in the order in which a message passes through them, so that one on its way is not missed.
	notified, err := d.notified(ctx, alerts)
	if err != nil {
		return nil, err
	}
	wanted := map[notifiers.Subject]bool{}
	for _, a := range alerts {
		wanted[notifiers.SubjectOf(a)] = true
	}
	unsent := map[notifiers.IncidentKey][]outbox.Unsent{}
	for _, u := range d.unsentMessages(len(wanted), func(s notifiers.Subject) bool { return wanted[s] }) {
		unsent[u.IncidentKey()] = append(unsent[u.IncidentKey()], u)
	}

	routing, silences, now := d.Routing(), d.Silences(), time.Now()
	receipts := map[string][]Receipt{}
	for _, a := range alerts {
		isSilenced := !silences.MutedUntil(a.Labels, now).IsZero()
		trails := trailsOf(a, routing, notified[a.Fingerprint], now)
		for _, receiver := range slices.Sorted(maps.Keys(trails)) {
			t := trails[receiver]
			t.isSilenced = isSilenced
			t.queue = unsent[notifiers.IncidentKey{Receiver: receiver, Subject: notifiers.SubjectOf(a)}]
			t.unsent = messageWith(a, t.queue)
			t.result, t.hasResult = d.results.receipt(receiver, a)
			receipt := t.receipt(now)
			receipt.Receiver = receiver
			receipts[a.Fingerprint] = append(receipts[a.Fingerprint], receipt)
		}
	}
	return receipts, nil
}

// notified gives, for each alert and receiver, when the last message with that alert was decided on.
func (d *Dispatcher) notified(ctx context.Context, alerts []alerting.Alert) (map[string]map[string]time.Time, error) {
	all := map[string]map[string]time.Time{}
	for _, loop := range d.allLoops() {
		notified, err := loop.Notified(ctx, alerts)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, notified)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range alerts {
		if a.Cluster() == noCluster && d.watchdog.policy != nil {
			all[a.Fingerprint] = d.watchdog.policy.Notified(a)
		}
	}
	return all, nil
}

func messageWith(a alerting.Alert, unsent []outbox.Unsent) *outbox.Unsent {
	for _, u := range unsent {
		if slices.ContainsFunc(u.Alerts, func(b alerting.Alert) bool { return b.Fingerprint == a.Fingerprint && b.State == a.State }) {
			return &u
		}
	}
	return nil
}

// A trail is all that is known of one alert on its way to one receiver.
type trail struct {
	isSilenced bool
	isOpen     bool            // some route to the receiver is outside its mute windows
	decidedAt  time.Time       // zero unless the policy has put it in a message
	queue      []outbox.Unsent // its incident's messages that wait
	unsent     *outbox.Unsent  // the first of those that has the alert
	result     Receipt
	hasResult  bool
}

// trailsOf begins a trail for each receiver of an alert.
func trailsOf(a alerting.Alert, routing policy.Routing, notified map[string]time.Time, now time.Time) map[string]trail {
	trails := map[string]trail{}
	for receiver, at := range notified {
		trails[receiver] = trail{decidedAt: at}
	}
	for _, destination := range routing.Destinations(a.Labels) {
		t := trails[destination.Receiver]
		t.isOpen = t.isOpen || !routing.Muted(destination, now)
		trails[destination.Receiver] = t
	}
	return trails
}

func (t trail) receipt(now time.Time) Receipt {
	isDecided := !t.decidedAt.IsZero()
	switch {
	case t.hasResult && (t.result.State == Delivered || t.unsent == nil):
		return t.result
	case t.isSilenced && (t.unsent != nil || !isDecided):
		return Receipt{State: Muted, Why: "a silence holds it back"}
	case t.unsent != nil && t.unsent.Failing:
		return Receipt{State: Failing, Why: t.unsent.Why}
	case t.unsent != nil:
		return Receipt{State: Waiting, Why: t.unsent.Why}
	case isDecided && now.Sub(t.decidedAt) < savingTakes:
		return Receipt{State: Waiting, Why: "it is being saved, before it is sent"}
	case isDecided:
		return Receipt{State: Unknown, At: t.decidedAt, Why: "lagwatch has no record of how its message ended"}
	case !t.isOpen:
		return Receipt{State: Muted, Why: "its route is in a mute window"}
	case len(t.queue) > 0 && t.queue[0].Failing:
		return Receipt{State: Failing, Why: "it waits behind a message that has failed: " + t.queue[0].Why}
	default:
		return Receipt{State: Waiting, Why: "it will be in the next message about its incident"}
	}
}
