package slackapp

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/engine/alerting"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
)

// This pinned store is of format 1, with a Slack page. It must never be made again.
//
// In the cluster prod, billing has stalled. Its page for the receiver "chat" is the message 1.000001, and has its chart.
// The user on-call has acknowledged it, and silenced it for 12 hours.
const storeWithPages = "testdata/format1-pages.db.gz"

func openPinnedNotes(t *testing.T) notifiers.Notes {
	zipped, err := os.ReadFile(storeWithPages)
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600))

	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	d, err := dispatch.New(store.New(disk, log), state, "", log)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d.Notes("chat")
}

func TestAStoreOfFormat1WithAPageOpensWhole(t *testing.T) {
	w := newWorld(t)
	w.trial("", func(*alerting.Alert) {}) // so that Slack has a message 1.000001
	r := *w.allReceivers()[0]
	r.notes = openPinnedNotes(t)
	billing := notifiers.Subject{Cluster: "prod", Group: "billing"}
	p, found := r.load(billing)
	if !found || !p.Charted || p.ChartDue.IsZero() || p.Since.IsZero() || p.Posts[0].Footer == "" {
		t.Fatalf("the page is %+v", p)
	}

	r.edit(t.Context(), billing, &p, 0, time.Now())
	w.slack.Await("billing has stalled", "*Next step*", "on-call (Slack) acknowledged it", "|2026-12-29 13:32:33 UTC>",
		"on-call (Slack) silenced it until", "|2026-12-30 01:32:36 UTC>", "[Silence 1h]", "![Acknowledge]", "group=billing&at=2026-12-29T13:32:31Z")
}

// Buttons stay in Slack through an upgrade.
func TestTheButtonsOfFormat1KeepTheirMeaning(t *testing.T) {
	const incident = "ab9418c22f8f0c67e24ac397 1798551151000000000 "
	for length, action := range map[time.Duration]slackapi.BlockAction{
		0:              {ActionID: "acknowledge", Value: incident + "0"},
		time.Hour:      {ActionID: "silence", Value: incident + "3600"},
		12 * time.Hour: {ActionID: "silence_longer", SelectedOption: slackapi.OptionBlockObject{Value: incident + "43200"}},
	} {
		r, err := parseRequest(&action)
		if err != nil || r.subject != hashSubject(notifiers.Subject{Cluster: "prod", Group: "billing"}) || r.firedAt.Unix() != 1798551151 || r.silenceFor != length {
			t.Errorf("%s gave %+v; error: %v", action.ActionID, r, err)
		}
	}
}
