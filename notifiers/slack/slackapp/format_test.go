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
	"lagwatch/notifiers/incident"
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

	in := incident.Summary{ID: "20261229-133231-9f2c41aa", OpenedAt: p.Posts[0].FiredAt}
	if !p.isOf(in) {
		t.Error("it is not the page of its open incident")
	}
	r.edit(t.Context(), &p, 0, time.Now())
	w.slack.Await("billing has stalled", "*Next step*", "on-call (Slack) acknowledged it", "|2026-12-29 13:32:33 UTC>",
		"on-call (Slack) silenced it until", "|2026-12-30 01:32:36 UTC>", "[Silence 1h]", "![Acknowledge]", "incident?id="+in.ID)
}

// Buttons stay in Slack through an upgrade.
func TestTheButtonsOfFormat1KeepTheirMeaning(t *testing.T) {
	open := incident.Summary{Cluster: "prod", Group: "billing", OpenedAt: time.Unix(1798551151, 0)}
	newer := incident.Summary{Cluster: "prod", Group: "billing", OpenedAt: time.Unix(1798551152, 0)}
	const value = "ab9418c22f8f0c67e24ac397 1798551151000000000 "
	for length, action := range map[time.Duration]slackapi.BlockAction{
		0:              {ActionID: "acknowledge", Value: value + "0"},
		time.Hour:      {ActionID: "silence", Value: value + "3600"},
		12 * time.Hour: {ActionID: "silence_longer", SelectedOption: slackapi.OptionBlockObject{Value: value + "43200"}},
	} {
		r, err := parseRequest(&action)
		if err != nil || !r.is(open) || r.is(newer) || r.silenceFor != length {
			t.Errorf("%s gave %+v; error: %v", action.ActionID, r, err)
		}
	}
}
