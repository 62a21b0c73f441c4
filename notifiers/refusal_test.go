package notifiers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

func webhookOutbox(t *testing.T, body map[string]any, accepts func(body []byte) int) (*Outbox, *standIn) {
	s := &standIn{t: t}
	s.serve = func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := accepts(body)
		w.WriteHeader(status)
		if status == http.StatusOK {
			s.log = append(s.log, string(body))
		}
	}
	n, err := NewWebhook(Webhook{URL: "http://host", Body: body})
	if err != nil {
		t.Fatal(err)
	}
	s.reach(n.(*webhook).client)
	o := NewOutbox(n, nil, nil)
	t.Cleanup(func() { o.Close(t.Context()) })
	return o, s
}

func TestAMessageThatIsTooLargeArrivesInAPlainerForm(t *testing.T) {
	for limit, want := range map[int]string{50_000: `"truncatedAlerts":0.*"next_step":"x+…"`, 1000: `"truncatedAlerts":39.*g is behind`} {
		synctest.Test(t, func(t *testing.T) {
			o, s := webhookOutbox(t, nil, func(body []byte) int {
				return map[bool]int{true: http.StatusOK, false: http.StatusRequestEntityTooLarge}[len(body) < limit]
			})
			m := message("g", Opened, slices.Repeat([]string{"+C"}, 40)...)
			for _, a := range m.Alerts {
				a.Annotations["next_step"] = strings.Repeat("x", 4000)
			}
			o.Send(m)
			synctest.Wait()
			if stats := o.Stats(); stats.Sent != 1 || stats.Refused {
				t.Errorf("at once: %+v", stats)
			}
			s.expect(want)
		})
	}
}

func TestARefusedPageIsKeptAndReportedUntilItIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mendedAt := time.Now().Add(24 * time.Hour)
		o, s := webhookOutbox(t, nil, func(body []byte) int {
			isRefused := strings.Contains(string(body), "odd") && time.Now().Before(mendedAt)
			return map[bool]int{true: http.StatusBadRequest, false: http.StatusOK}[isRefused]
		})
		o.Send(message("odd", Opened, "+C"))
		time.Sleep(time.Hour)
		o.Send(message("plain", Opened, "+C"))
		synctest.Wait()
		stuck := o.Stuck(time.Time{})
		if stats := o.Stats(); !stats.Refused || stats.Waiting != 1 || !slices.Equal(stuck, []Stuck{{"pager", "prod", "odd"}}) {
			t.Errorf("another message has hidden the refusal: %+v, %v", stats, stuck)
		}

		time.Sleep(time.Until(mendedAt))
		s.expect("plain is behind", `odd is behind`)
		if stats := o.Stats(); !stats.FailingSince.IsZero() {
			t.Errorf("%+v", stats)
		}
	})
}

func TestTheTextStandsInForATemplateThatFails(t *testing.T) {
	for _, template := range []string{
		`{{ if eq .Group "g" }}{{ index .Alerts 7 }}{{ end }}`,
		`{{ if eq .Group "g" }}{{ range 100000000000 }}{{ end }}{{ end }}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			o, s := webhookOutbox(t, map[string]any{"card": []any{template}, "kind": "text"}, func([]byte) int { return http.StatusOK })
			o.Send(message("g", Opened, "+C"))
			s.expect(`^{"card":\["CRITICAL: g is behind.*"kind":"text"}$`)
		})
	}
}

func TestAPageThatNoReceiverTakesGoesToAStandIn(t *testing.T) {
	routing := Routing{
		Receivers: []string{"broken", "chat", "mail", "pager"},
		Routes:    []Route{{Match: matchers(t, "severity=critical"), Receivers: []string{"pager"}}, {Receivers: []string{"pager", "mail"}}},
	}
	failures := Failures{Receivers: map[string]bool{"pager": true, "broken": true}, Pages: map[Stuck]bool{{"pager", "prod", "g"}: true}}
	for alert, want := range map[string][]string{"C": {"chat", "pager"}, "W": {"mail", "pager"}} {
		p := NewPolicy(routing, noLatestAlerts)
		p.SetFailures(failures)
		told := map[Reason][]string{}
		for _, m := range play(t, p, []string{"0s +" + alert, "10m -" + alert}) {
			told[m.Reason] = append(told[m.Reason], m.Receiver)
		}
		if !slices.Equal(told[Opened], want) || !slices.Equal(told[Closed], want) {
			t.Errorf("%s: %v", alert, told)
		}
	}
}

func TestOnlyARouteThatSaysSoSendsAnAlertNowhere(t *testing.T) {
	routing := Routing{
		Receivers: []string{"platform", "dba"},
		Routes: []Route{
			{Match: matchers(t, "severity=info")},
			{Match: matchers(t, "team=lab", "tier=gold"), Receivers: []string{"dba"}},
			{Match: matchers(t, "owner=dba"), Receivers: []string{"dba"}},
			{Match: matchers(t, "alertname=DiskFull"), Receivers: []string{"dba"}},
		},
		Teams: map[string]TeamRouting{"lab": {Labels: map[string][]string{"owner": {"dba"}, "tier": {"gold"}, "alertname": {"DiskFull"}}}},
	}
	for _, test := range []struct {
		labels map[string]string
		want   string
	}{
		{map[string]string{"group": "g"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "severity": "info"}, "[]"},
		{map[string]string{"topic": "t", "severity": "info"}, "[]"},
		{map[string]string{"group": "g", "owner": "dba"}, "[{dba 3}]"},
		{map[string]string{"group": "g", "owner": "dba", "team": "lab"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "alertname": "DiskFull", "team": "lab"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "tier": "gold", "team": "lab"}, "[{dba 2}]"},
	} {
		if got := fmt.Sprint(routing.Destinations(test.labels)); got != test.want {
			t.Errorf("%v goes to %s, want %s", test.labels, got, test.want)
		}
	}
}

func TestTimesFromAClockThatWasAheadHoldBackNoMessage(t *testing.T) {
	routing := Routing{Receivers: []string{"chat"}}
	ahead := NewPolicy(routing, noLatestAlerts)
	ahead.Step(dawn.Add(8*time.Hour), []engine.Transition{{Alert: newAlert("g", "C1", engine.StateFiring)}})
	p := NewPolicy(routing, noLatestAlerts)
	if _, err := p.Restore(ahead.TakeRecords()[0].Data); err != nil {
		t.Fatal(err)
	}
	expectSent(t, play(t, p, []string{"0s", "2m +C2", "3m -C1 -C2"}), "2m0s chat new alerts added: +C1 +C2", "3m0s chat all alerts resolved: -C1 -C2")
}

// PagerDuty wakes someone only for a trigger whose key has no open alert.
func TestEachRiseToCriticalWakesPagerDutyAndAllIsClosedInTheEnd(t *testing.T) {
	warning, rise := message("g", Opened, "+W"), message("g", Escalated, "+C", "+W")
	fall, closing := message("g", AlertsLeft, "+W", "-C"), message("g", Closed, "-C", "-W")
	for name, test := range map[string]struct {
		story     []Message
		loseNotes bool // after the first message, as when a release without them sent that
		want      string
	}{
		"critical at once": {story: []Message{message("g", Opened, "+C"), message("g", Reminder, "+C"), closing}, want: "critical"},
		"after info":       {story: []Message{message("g", Opened, "+I"), message("g", Escalated, "+C", "+I"), closing}, want: "critical"},
		"after a warning":  {story: []Message{warning, rise, rise, closing}, want: "warning critical"},
		"with no note":     {story: []Message{warning, rise, closing}, loseNotes: true, want: "warning critical"},
		"again and again":  {story: []Message{warning, rise, fall, rise, fall, rise, closing}, want: "warning critical critical critical"},
		"in one opening":   {story: []Message{warning, message("g", Opened, "+C", "+W"), closing}, want: "warning critical"},
	} {
		var woken []string
		open := map[string]bool{}
		s := &standIn{t: t, serve: func(_ http.ResponseWriter, r *http.Request) {
			var e pagerDutyEvent
			_ = json.NewDecoder(r.Body).Decode(&e)
			if e.Action == "resolve" && open[e.DedupKey] {
				delete(open, e.DedupKey)
			} else if !open[e.DedupKey] {
				open[e.DedupKey] = true
				woken = append(woken, fmt.Sprint(e.Payload["severity"]))
			}
		}}
		notes := &testNotes{}
		for i, m := range test.story {
			n, _ := NewPagerDuty(strings.Repeat("k", 32), "", nil, notes) // as after a restart
			s.reach(n.(*pagerDuty).client)
			if err := n.Notify(t.Context(), m); err != nil || len(open) > 2 || (len(open) == 0) == (m.Alerts[0].Severity > rules.Info && m.Firing()) {
				t.Errorf("%s, after %s: %v, with %d open", name, describe(m), err, len(open))
			}
			if test.loseNotes && i == 0 {
				notes = &testNotes{}
			}
		}
		if got := strings.Join(woken, " "); got != test.want || len(notes.All()) > 0 {
			t.Errorf("%s: woken for %q, and the notes have %s", name, got, notes.All())
		}
	}
}
