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
	// Alertmanager resolves an alert that is not posted again within alertLifetime. That is long enough to
	// survive a restart of lagwatch.
	alertLifetime = 15 * time.Minute
	// A resolved alert is posted again for this long, in case a peer missed it.
	resendResolvedFor = 5 * time.Minute
	alertsPerPost     = 256
)

var errNothingToRefresh = errors.New("nothing to send again")

type alertmanager struct {
	peers  []secret
	client *http.Client
	notes  Notes // each alert as it was last posted, for refresh

	// refresh locks this exclusively, and Notify shares it. Otherwise a refresh could post an alert as firing
	// just after Notify had resolved it.
	posting sync.RWMutex
}

type postedAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt,omitzero"` // in the notes, zero while the alert fires
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// NewAlertmanager returns a notifier that posts alerts to every peer of an Alertmanager cluster, through API v2.
// An [Outbox] makes it post them again each minute, as Alertmanager requires.
func NewAlertmanager(urls []string, access Access, notes Notes) (Notifier, error) {
	if len(urls) == 0 {
		return nil, errors.New("give the address of each Alertmanager peer")
	}

	const path = "/api/v2/alerts"
	am := &alertmanager{client: access.client(), notes: notes}
	for _, raw := range urls {
		base := strings.TrimRight(strings.TrimSpace(raw), "/")
		peer, err := access.parseURL(strings.TrimSuffix(base, path) + path)
		if err != nil {
			return nil, err
		}
		am.peers = append(am.peers, peer)
	}
	return am, nil
}

func (am *alertmanager) Notify(ctx context.Context, m Message) error {
	am.posting.RLock()
	defer am.posting.RUnlock()

	var alerts []postedAlert
	notes := map[NoteKey][]byte{}
	for _, a := range m.Alerts {
		posted := postedAlert{
			Labels:       a.Labels,
			Annotations:  a.Annotations,
			StartsAt:     a.FiredAt,
			EndsAt:       a.ResolvedAt,
			GeneratorURL: m.link(),
		}
		notes[NoteKey{m.Cluster, m.Group, a.Fingerprint}], _ = json.Marshal(posted) // none of its types can fail to marshal
		alerts = append(alerts, posted)
	}
	if err := am.post(ctx, alerts); err != nil {
		return err // a refresh must not post it, since it may yet be silenced or overtaken
	}
	for key, note := range notes {
		am.notes.Set(key, note)
	}
	return nil
}

func (am *alertmanager) refreshEvery() time.Duration { return time.Minute }

func (am *alertmanager) refresh(ctx context.Context) error {
	am.posting.Lock()
	defer am.posting.Unlock()

	var alerts []postedAlert
	held := heldNotes{notes: am.notes}
	for key, note := range am.notes.All() {
		var a postedAlert
		err := json.Unmarshal(note, &a)
		longResolved := !a.EndsAt.IsZero() && time.Since(a.EndsAt) > resendResolvedFor
		if err != nil || longResolved {
			am.notes.Set(key, nil)
			continue
		}
		alerts = append(alerts, a)
		held.keys = append(held.keys, key)
	}
	if len(alerts) == 0 {
		return errNothingToRefresh
	}
	err := am.post(context.WithValue(ctx, attemptKey{}, held), alerts)
	if errors.Is(err, errWithdrawn) {
		return errNothingToRefresh
	}
	return err
}

// heldNotes withdraws a refresh once another replica may own some of its alerts, and so may have resolved them.
type heldNotes struct {
	notes Notes
	keys  []NoteKey
}

func (h heldNotes) confirm() error {
	all := h.notes.All()
	if slices.ContainsFunc(h.keys, func(key NoteKey) bool { return all[key] == nil }) {
		return errWithdrawn
	}
	return nil
}

// post succeeds if any peer takes the alerts. The next refresh brings the others up to date.
func (am *alertmanager) post(ctx context.Context, alerts []postedAlert) error {
	for i := range alerts {
		if alerts[i].EndsAt.IsZero() {
			alerts[i].EndsAt = time.Now().Add(alertLifetime).UTC()
		}
	}

	errs := make([]error, len(am.peers))
	var peers sync.WaitGroup
	for i, peer := range am.peers {
		peers.Go(func() { errs[i] = am.postTo(ctx, peer, alerts) })
	}
	peers.Wait()

	if slices.Contains(errs, nil) {
		return nil
	}
	return fmt.Errorf("no peer took the alerts; the first: %w", errs[0])
}

func (am *alertmanager) postTo(ctx context.Context, peer secret, alerts []postedAlert) error {
	for batch := range slices.Chunk(alerts, alertsPerPost) {
		body, _ := json.Marshal(batch) // none of its types can fail to marshal
		if _, err := postJSON(ctx, am.client, peer(), nil, body); err != nil {
			return err
		}
	}
	return nil
}
