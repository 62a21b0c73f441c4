package notifiers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Alertmanager resolves an alert that it has not been told of again within this time, which
	// outlasts a restart of lagwatch.
	alertLasts = 15 * time.Minute
	// A resolve is told again for this long, for a peer that missed it.
	resolveResent = 5 * time.Minute
	alertsPerPost = 256
)

var errNothingToRefresh = errors.New("nothing to send again")

type alertmanager struct {
	peers  []secret
	client *http.Client
	notes  Notes
	// A refresh holds this alone, so that it cannot follow a resolve with the alert as it was before.
	turn sync.RWMutex
}

type postedAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt,omitzero"` // zero in the notes while it fires
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// NewAlertmanager posts alerts to every peer of an Alertmanager, through its API v2. An
// [Outbox] has it post them again each minute, as Alertmanager needs.
func NewAlertmanager(urls []string, access Access, notes Notes) (Notifier, error) {
	if len(urls) == 0 {
		return nil, errors.New("give the address of each Alertmanager peer")
	}
	am := &alertmanager{client: access.client(), notes: notes}
	for _, raw := range urls {
		peer, err := parseSecretURL(strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(raw), "/"), "/api/v2/alerts") + "/api/v2/alerts")
		if err != nil {
			return nil, err
		}
		am.peers = append(am.peers, peer)
	}
	return am, nil
}

func (am *alertmanager) Notify(ctx context.Context, m Message) error {
	am.turn.RLock()
	defer am.turn.RUnlock()
	var alerts []postedAlert
	for _, a := range m.Alerts {
		posted := postedAlert{a.Labels, a.Annotations, a.FiredAt, a.ResolvedAt, m.link()}
		note, _ := json.Marshal(posted) // nothing in it can fail
		am.notes.Set(NoteKey{m.Cluster, m.Group, a.Fingerprint}, note)
		alerts = append(alerts, posted)
	}
	return am.post(ctx, alerts)
}

func (am *alertmanager) refresh(ctx context.Context) error {
	am.turn.Lock()
	defer am.turn.Unlock()
	var alerts []postedAlert
	for key, note := range am.notes.All() {
		var a postedAlert
		if json.Unmarshal(note, &a) != nil || (!a.EndsAt.IsZero() && time.Since(a.EndsAt) > resolveResent) {
			am.notes.Set(key, nil)
		} else {
			alerts = append(alerts, a)
		}
	}
	if len(alerts) == 0 {
		return errNothingToRefresh
	}
	return am.post(ctx, alerts)
}

// post succeeds if any peer takes the alerts. The next refresh brings the others up to date.
func (am *alertmanager) post(ctx context.Context, alerts []postedAlert) error {
	for i := range alerts {
		if alerts[i].EndsAt.IsZero() {
			alerts[i].EndsAt = time.Now().Add(alertLasts).UTC()
		}
	}
	errs := make([]error, len(am.peers))
	var peers sync.WaitGroup
	for i, peer := range am.peers {
		peers.Go(func() {
			for batch := range slices.Chunk(alerts, alertsPerPost) {
				body, _ := json.Marshal(batch) // nothing in it can fail
				_, errs[i] = postJSON(ctx, am.client, peer(), nil, body)
				if errs[i] != nil {
					return
				}
			}
		})
	}
	peers.Wait()
	if slices.Contains(errs, nil) {
		return nil
	}
	return fmt.Errorf("no peer took the alerts; the first: %w", errs[0])
}
