// Package alertmanager posts alerts to every peer of an Alertmanager cluster, through API v2.
package alertmanager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/webclient"
)

const (
	// Alertmanager resolves an alert that is not posted again within alertLifetime. That is long enough to
	// survive a restart of lagwatch.
	alertLifetime = 15 * time.Minute
	// A resolved alert is posted again for this long, in case a peer missed it.
	resendResolvedFor = 5 * time.Minute
	alertsPerPost     = 256
)

type notifier struct {
	peers  []notifiers.Secret
	client *webclient.Client
	notes  notifiers.Notes // each alert as it was last posted, for refresh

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

// New returns a receiver whose refresh posts its alerts again each minute, as Alertmanager requires.
func New(urls []string, access webclient.Access, notes notifiers.Notes) (notifiers.Receiver, error) {
	if len(urls) == 0 {
		return notifiers.Receiver{}, errors.New("give the address of each Alertmanager peer")
	}

	const path = "/api/v2/alerts"
	am := &notifier{client: webclient.New(access), notes: notes}
	for _, raw := range urls {
		base := strings.TrimRight(strings.TrimSpace(raw), "/")
		peer, err := webclient.ParseURL(strings.TrimSuffix(base, path)+path, access.Guard)
		if err != nil {
			return notifiers.Receiver{}, err
		}
		am.peers = append(am.peers, peer)
	}
	traits := notifiers.Traits{Address: notifiers.AddressOf(slices.Sorted(slices.Values(urls))...)}
	return notifiers.Receiver{Notifier: am, Traits: traits, Refresh: am.refresh, RefreshEvery: time.Minute}, nil
}

func (am *notifier) Notify(ctx context.Context, gate notifiers.Gate, m notifiers.Message) error {
	am.posting.RLock()
	defer am.posting.RUnlock()

	var alerts []postedAlert
	notes := map[notifiers.NoteKey][]byte{}
	for _, a := range m.Alerts {
		posted := postedAlert{
			Labels:       a.Labels,
			Annotations:  m.AnnotationsOf(a),
			StartsAt:     a.FiredAt,
			EndsAt:       a.ResolvedAt,
			GeneratorURL: m.Link(),
		}
		notes[m.Subject().Note(a.Fingerprint)], _ = json.Marshal(posted) // none of its types can fail to marshal
		alerts = append(alerts, posted)
	}
	if err := am.post(ctx, gate, alerts); err != nil {
		return err // a refresh must not post it, since it may yet be silenced or overtaken
	}
	for key, note := range notes {
		am.notes.Set(key, note)
	}
	return nil
}

func (am *notifier) refresh(ctx context.Context, _ *slog.Logger) error {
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
		return notifiers.ErrNothingToRefresh
	}
	err := am.post(ctx, held, alerts)
	if errors.Is(err, notifiers.ErrWithdrawn) {
		return notifiers.ErrNothingToRefresh
	}
	return err
}

// heldNotes withdraws a refresh once another replica may own some of its alerts, and so may have resolved them.
type heldNotes struct {
	notifiers.NoGate
	notes notifiers.Notes
	keys  []notifiers.NoteKey
}

func (h heldNotes) StillWanted() error {
	all := h.notes.All()
	if slices.ContainsFunc(h.keys, func(key notifiers.NoteKey) bool { return all[key] == nil }) {
		return notifiers.ErrWithdrawn
	}
	return nil
}

// post succeeds if any peer takes the alerts. The next refresh brings the others up to date.
func (am *notifier) post(ctx context.Context, gate notifiers.Gate, alerts []postedAlert) error {
	for i := range alerts {
		if alerts[i].EndsAt.IsZero() {
			alerts[i].EndsAt = time.Now().Add(alertLifetime).UTC()
		}
	}

	errs := make([]error, len(am.peers))
	var peers sync.WaitGroup
	for i, peer := range am.peers {
		peers.Go(func() { errs[i] = am.postTo(ctx, gate, peer, alerts) })
	}
	peers.Wait()

	if slices.Contains(errs, nil) {
		return nil
	}
	return fmt.Errorf("no peer took the alerts; the first: %w", errs[0])
}

func (am *notifier) postTo(ctx context.Context, gate notifiers.Gate, peer notifiers.Secret, alerts []postedAlert) error {
	for batch := range slices.Chunk(alerts, alertsPerPost) {
		body, _ := json.Marshal(batch) // none of its types can fail to marshal
		if _, err := am.client.PostJSON(ctx, gate, peer(), nil, body); err != nil {
			return err
		}
	}
	return nil
}
