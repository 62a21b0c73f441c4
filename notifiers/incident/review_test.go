package incident

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
)

func (f *fleet) latest(id string) (last Summary) {
	for _, s := range f.notes.Summaries {
		if s.ID == id {
			last = s
		}
	}
	return last
}

// expectOfPager holds what the timeline of an incident says of the pager's messages to some texts.
func (f *fleet) expectOfPager(id string, want ...string) {
	f.t.Helper()
	var got []string
	for _, n := range f.notes.Notes {
		if n.ID == id && n.Receiver == "pager" {
			got = append(got, n.Text)
		}
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func (f *fleet) routeBySeverity() {
	f.change(func(s *Settings) {
		s.Routing = policy.Routing{Receivers: []string{"pager", "hook"}, Routes: []policy.Route{
			{Match: notifiertest.Matchers(f.t, "severity=critical"), Receivers: []string{"pager"}}, {Receivers: []string{"hook"}},
		}}
	})
}

func TestAClosingThatArrivesDuringTheNextIncidentCountsForItsOwn(t *testing.T) {
	f := newFleet(t)
	f.routeBySeverity()
	f.play(5*time.Minute, f.alerts("+C", 0, 1))
	first := f.expect("pager", `CRITICAL`).Incident()
	f.down["pager"] = true
	f.play(time.Hour, f.alerts("-C", 0, 1))
	f.play(time.Hour, f.alerts("+W", 0, 1))
	second := f.expect("hook", `WARNING`).Incident()
	f.down["pager"] = false
	f.play(time.Minute)

	if f.latest(first).Pages != 2 || f.latest(second).Pages != 1 {
		t.Errorf("they have %d and %d messages", f.latest(first).Pages, f.latest(second).Pages)
	}
	f.expect("pager", `RESOLVED.*Lasted: 5m\nIncident: `+first)
}

func TestEachMessageThatIsDecidedHasAResult(t *testing.T) {
	const opening, closing = "To pager: first notification.", "To pager: all alerts resolved."
	const merged = "Not delivered to pager (first notification): a later message takes its place."
	begin := func(t *testing.T) (*fleet, string) {
		f := newFleet(t)
		f.down["pager"] = true
		f.play(time.Minute, f.alerts("+C", 0, 1))
		return f, f.summary().ID
	}
	t.Run("merged", func(t *testing.T) {
		f, id := begin(t)
		f.play(time.Minute, f.alerts("-C", 0, 1))
		f.play(time.Minute, f.alerts("+C", 0, 1))
		f.expectOfPager(id, opening, merged, closing, "Not delivered to pager (all alerts resolved): a message about the next incident takes its place.")
	})
	t.Run("silenced", func(t *testing.T) {
		f, id := begin(t)
		f.change(func(s *Settings) {
			s.Silences = silence.List{{Matchers: notifiertest.Matchers(t, "group=app-000"), EndsAt: f.now.Add(time.Hour)}}
		})
		f.play(time.Minute)
		f.expectOfPager(id, opening, "Not delivered to pager (first notification): a silence or a mute window holds it back.")
	})
	t.Run("overtaken in flight, and delivered", func(t *testing.T) {
		f, id := begin(t)
		draft := f.Draft("app-000", "pager", "pager")
		f.play(time.Second, f.alerts("-C", 0, 1))
		f.Finish(draft, f.now, nil)
		f.play(time.Second)
		f.expectOfPager(id, opening, closing, "Delivered to pager: first notification.")
	})
	t.Run("overtaken in flight, and failed", func(t *testing.T) {
		f, id := begin(t)
		draft := f.Draft("app-000", "pager", "pager")
		f.play(time.Second, f.alerts("-C", 0, 1))
		f.Postpone(draft, f.now, errors.New("no"))
		f.Postpone(f.Draft("app-000", "pager", "pager"), f.now, errors.New("no"))
		f.play(time.Second)
		f.expectOfPager(id, opening, closing, "Not delivered to pager (first notification), and will be tried again: no.", merged,
			"Not delivered to pager (all alerts resolved), and will be tried again: no.")
	})
}

func TestAnIncidentNamesItsOriginAndTheGroupsThatSharedItsTrouble(t *testing.T) {
	f := newFleet(t)
	link := func(origin string, related ...string) string {
		transitions := f.alerts("+C", 0, 1, func(a *alerting.Alert) { a.Diagnosis.Link = &alerting.Link{Origin: origin, Related: related} })
		f.play(time.Minute, transitions)
		text, _ := json.Marshal(f.summary())
		return string(text)
	}
	link("group up stream", "b", "c")
	if got := link("group up stream", "a", "c"); !strings.Contains(got, `"origin_group":"up stream","related":["a","b","c"],"rules"`) {
		t.Error(got)
	}
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprint("g", 100+i))
	}
	if got := link("host 192.0.2.7", many...); strings.Contains(got, "origin_group") || !strings.Contains(got, `"g116"],"related_truncated":true`) {
		t.Error(got)
	}
}

func TestAMessageGivesItsIncidentsOnsetAndLength(t *testing.T) {
	f := newFleet(t)
	f.routeBySeverity()
	f.play(2*time.Minute, f.alerts("+W", 0, 1, func(a *alerting.Alert) { a.ActiveAt = a.ActiveAt.Add(-time.Minute) }))
	f.play(3*time.Minute, f.alerts("+C", 0, 1))
	f.play(time.Minute, f.alerts("-C", 0, 1), f.alerts("-W", 0, 1))
	f.expect("hook", `Since: 2026-01-31 02:59:00`, `Lasted: 5m\n`)
	f.expect("pager", `Since: 2026-01-31 02:59:00`, `Lasted: 5m\n`)
}

func TestAClosingThatWasDampedSaysHowLongItsIncidentLasted(t *testing.T) {
	f := newFleet(t)
	for range flapsAfter + 1 {
		f.play(time.Minute, f.alerts("+C", 0, 1))
		f.play(time.Minute, f.alerts("-C", 0, 1))
	}
	f.play(time.Hour)
	f.expect("pager", slices.Repeat([]string{`CRITICAL`, `Lasted: 1m\n`}, flapsAfter+1)...)
}
