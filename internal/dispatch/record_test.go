package dispatch

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
)

func TestPagesAgreeWithTheTimelineAndWithWhatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, dir, log := newWorld(t, 1), t.TempDir(), slog.New(slog.DiscardHandler)
		start := func() *process {
			p := w.start()
			p.Dispatcher.mu.Lock()
			defer p.Dispatcher.mu.Unlock()
			p.KeepPastIn(&Archive{
				History:   history.Open(t.TempDir(), history.Limits{Retention: time.Hour, Budget: 1 << 30}, log),
				Incidents: timeline.OpenLog(dir, 24*time.Hour, 1<<30, log),
			})
			return p
		}
		w.failing["pager"] = &notifiers.Error{Class: notifiers.PartlyDelivered, Text: "one address is unknown"}
		p := start()
		for range 4 { // so that the last closing waits
			for _, lags := range []bool{true, false} {
				w.lagging["g"] = lags
				p.steps(30)
			}
		}
		sent := p.Receivers()["chat"].Sent + p.Receivers()["pager"].Sent
		p.kill()
		time.Sleep(time.Hour)
		p = start()
		p.steps(3)
		sent += p.Receivers()["chat"].Sent + p.Receivers()["pager"].Sent - int64(len(w.heard["chat "])) // less the watchdog's
		p.kill()

		kept := timeline.OpenLog(dir, 0, 0, log)
		defer kept.Close()
		all, err := kept.Summaries(timeline.Filter{})
		must(t, err)
		for _, s := range all {
			notes, err := kept.Notes("c", "g", s.OpenedAt, *s.ClosedAt)
			must(t, err)
			delivered := 0
			for _, e := range timeline.Assemble(s, notes).Timeline {
				if e.Kind == incident.Delivered && e.Error == "" {
					delivered++
				}
			}
			if s.Pages != 2 || delivered != 2 {
				t.Errorf("%s has %d pages, and its timeline %d", s.ID, s.Pages, delivered)
			}
		}
		if len(all) != 4 || sent != 8 {
			t.Errorf("%d messages were sent about %d incidents", sent, len(all))
		}
	})
}

func TestAMessageNamesItsClusterOnlyIfThereAreMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		p := w.start()
		p.ExpectClusters(1)
		w.lagging["g"] = true
		p.steps(3)
		p.ExpectClusters(2)
		w.lagging["g"] = false
		p.steps(30)
		p.kill()
		opening, closing := w.heard["pager g"][0], w.heard["pager g"][1]
		if text := opening.Text().Plain(); strings.Contains(text, "[c]") {
			t.Error(text)
		}
		if text := closing.Text().Plain(); !strings.HasPrefix(text, "RESOLVED: [c] ") || !strings.Contains(text, "\nCluster: c\n") || opening.GroupKey() != closing.GroupKey() {
			t.Error(text, closing.GroupKey())
		}
	})
}
