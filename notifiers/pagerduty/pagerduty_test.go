package pagerduty

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"lagwatch/engine/alerting"
	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/rules"
)

func TestTheChecksOfEveryNotifier(t *testing.T) {
	notifiertest.CheckHTTP(t, func(url string) (notifiers.Receiver, error) {
		return New(notifiertest.TheSecret+strings.Repeat("0", 21), url+" ", nil, dispatch.ScratchNotes(""))
	})
}

func TestPagerDutyGetsEachIncidentInOrderOnAStableKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, open, busy := &notifiertest.Service{T: t}, map[string]bool{}, 0
		s.Serve = func(w http.ResponseWriter, r *http.Request) {
			s.Limit("enqueue", 120, time.Minute)
			body, _ := io.ReadAll(r.Body)
			var e struct {
				Key     string `json:"routing_key"`
				Action  string `json:"event_action"`
				Dedup   string `json:"dedup_key"`
				Payload struct{ Summary, Source, Severity string }
			}
			err, p := json.Unmarshal(body, &e), &e.Payload
			busy++
			if busy%7 == 0 {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			} else if err != nil || len(body) > 512_000 || len(e.Key) != 32 || len(e.Dedup) > 255 || (e.Action == "resolve") != open[e.Dedup] ||
				(e.Action == "trigger" && (p.Summary == "" || utf8.RuneCountInString(p.Summary) > 1024 || p.Source == "" || p.Severity == "info")) {
				t.Errorf("PagerDuty would refuse or misread %.300s", body)
			}
			open[e.Dedup] = e.Action == "trigger"
			w.WriteHeader(http.StatusAccepted)
		}
		n, _ := New(strings.Repeat("k", 32), "", nil, dispatch.ScratchNotes(""))
		n.Notifier.(*notifier).client.Transport = s
		o := notifiertest.StartOutbox(t, n)
		o.Send(notifiertest.NewMessage("quiet", notifiers.Opened, "+I"))
		for i := range 300 {
			group := fmt.Sprint(i, strings.Repeat("x", 30_000*(i%2)))
			o.Send(notifiertest.NewMessage(group, notifiers.Opened, "+C", "+I"))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		for i := range 300 { // only the info alert is left, which pages nobody
			o.Send(notifiertest.NewMessage(fmt.Sprint(i, strings.Repeat("x", 30_000*(i%2))), notifiers.AlertsLeft, "+I", "-C"))
		}
		time.Sleep(time.Hour)
		o.Close(t.Context())
		if len(open) != 300 || slices.Contains(slices.Collect(maps.Values(open)), true) {
			t.Errorf("%d incidents, and some may be open", len(open))
		}
	})
}

// PagerDuty wakes someone only for a trigger whose key has no open alert.
func TestEachRiseToCriticalWakesPagerDutyAndAllIsClosedInTheEnd(t *testing.T) {
	warning, rise := notifiertest.NewMessage("g", notifiers.Opened, "+W"), notifiertest.NewMessage("g", notifiers.Escalated, "+C", "+W")
	fall, closing := notifiertest.NewMessage("g", notifiers.AlertsLeft, "+W", "-C"), notifiertest.NewMessage("g", notifiers.Closed, "-C", "-W")
	for name, test := range map[string]struct {
		story     []notifiers.Message
		loseNotes bool // after the first message, as when a release without them sent that
		want      string
	}{
		"critical at once": {story: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Opened, "+C"), notifiertest.NewMessage("g", notifiers.Reminder, "+C"), closing}, want: "critical"},
		"after info":       {story: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Opened, "+I"), notifiertest.NewMessage("g", notifiers.Escalated, "+C", "+I"), closing}, want: "critical"},
		"after a warning":  {story: []notifiers.Message{warning, rise, rise, closing}, want: "warning critical"},
		"with no note":     {story: []notifiers.Message{warning, rise, closing}, loseNotes: true, want: "warning critical"},
		"again and again":  {story: []notifiers.Message{warning, rise, fall, rise, fall, rise, closing}, want: "warning critical critical critical"},
		"in one opening":   {story: []notifiers.Message{warning, notifiertest.NewMessage("g", notifiers.Opened, "+C", "+W"), closing}, want: "warning critical"},
	} {
		var woken []string
		open := map[string]bool{}
		s := &notifiertest.Service{T: t, Serve: func(_ http.ResponseWriter, r *http.Request) {
			var e event
			_ = json.NewDecoder(r.Body).Decode(&e)
			if e.Action == "resolve" && open[e.DedupKey] {
				delete(open, e.DedupKey)
			} else if !open[e.DedupKey] {
				open[e.DedupKey] = true
				woken = append(woken, fmt.Sprint(e.Payload["severity"]))
			}
		}}
		notes := dispatch.ScratchNotes("")
		for i, m := range test.story {
			n, _ := New(strings.Repeat("k", 32), "", nil, notes) // as after a restart
			n.Notifier.(*notifier).client.Transport = s
			if err := n.Notify(t.Context(), notifiers.NoGate{}, m); err != nil || len(open) > 2 || (len(open) == 0) == (m.Alerts[0].Severity > rules.Info && m.Firing()) {
				t.Errorf("%s, after %s: %v, with %d open", name, notifiertest.Describe(m), err, len(open))
			}
			if test.loseNotes && i == 0 {
				notes = dispatch.ScratchNotes("")
			}
		}
		if got := strings.Join(woken, " "); got != test.want || len(notes.All()) > 0 {
			t.Errorf("%s: woken for %q, and the notes have %s", name, got, notes.All())
		}
	}
}

func TestAPagerKeepsItsKeyAndIsToldTheOrigin(t *testing.T) {
	var e event
	m := notifiertest.NewMessage("a", notifiers.Opened, "+C")
	m.Alerts[0].Diagnosis.Link = &alerting.Link{Origin: "host 192.0.2.7"}
	e.describe(m)
	if summary := e.Payload["summary"]; summary != "a is behind (origin: host 192.0.2.7)" {
		t.Error(summary)
	}
	if m.GroupKey() != notifiertest.NewMessage("a", notifiers.Closed, "-C").GroupKey() {
		t.Error("the origin is part of the key")
	}
}
