package dispatch

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
)

// expectPager holds the pager's stats, as the API gives them, and the watchdog's alert to one state.
func (p *process) expectPager(state string) (since time.Time) {
	p.t.Helper()
	stats := p.Receivers()["pager"]
	text, _ := json.Marshal(stats)
	isFailing := state == "failing"
	if !strings.Contains(string(text), `"state":"`+state+`"`) || stats.FailingSince.IsZero() == isFailing ||
		(stats.LastError != "") != isFailing || (len(p.Alerts()) == 1) != isFailing {
		p.t.Errorf("want %s: %s, with %d alerts", state, text, len(p.Alerts()))
	}
	return stats.FailingSince
}

func (p *process) configure(names ...string) {
	receivers := map[string]notifiers.Receiver{}
	for _, name := range names {
		receivers[name] = notifiers.Receiver{Notifier: p}
	}
	must(p.t, p.Configure(policy.Routing{Receivers: names}, receivers, nil))
}

func TestAReceiverThatRefusesIsFailingThroughARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.failing["pager"] = &notifiers.Error{Class: notifiers.Rejected, Text: "it answered 400"}
		p := w.start()
		p.expectPager("untried")
		w.lagging["g"] = true
		p.steps(10)
		since := p.expectPager("failing")
		p.kill()

		p = w.start()
		defer p.kill()
		for _, steps := range []int{0, 90} {
			p.steps(steps)
			if got := p.expectPager("failing"); !got.Equal(since) || p.Receivers()["pager"].LastError != "it answered 400" {
				t.Errorf("it has failed since %v, and is %+v", since, p.Receivers()["pager"])
			}
		}
		w.change(func() { w.failing = nil })
		p.steps(80)
		p.expectPager("ok")
	})
}

func TestAReceiverThatTakesItsMessagesAsLagwatchStopsIsNotFailingAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.failing["pager"] = &notifiers.Error{Class: notifiers.NeedsOperator, Text: "it answered 403"}
		p := w.start()
		w.lagging["g"] = true
		p.steps(10)
		p.expectPager("failing")
		w.change(func() { w.failing = nil })
		must(t, p.Close())

		p = w.start()
		defer p.kill()
		p.steps(2)
		p.expectPager("untried")
	})
}

func TestARefusalThatNothingCanTestIsForgottenWithoutAnAllClear(t *testing.T) {
	for name, pass := range map[string]func(p *process) *process{
		"an hour": func(p *process) *process {
			p.steps(3600)
			return p
		},
		"a reload": func(p *process) *process {
			p.configure("chat", "pager")
			return p
		},
		"a restart": func(p *process) *process {
			p.kill()
			p = p.start()
			time.Sleep(time.Minute)
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, 1)
				w.failing["pager"] = &notifiers.Error{Class: notifiers.PartlyDelivered, Text: "one address is unknown"}
				w.lagging["g"] = true
				p := w.start()
				p.steps(10)
				w.lagging["g"] = false // so that no later message is refused
				p.steps(30)
				p.expectPager("failing")
				p = pass(p)
				p.steps(3)
				p.expectPager("untried")
				p.kill()
				if last := w.heard["chat "][len(w.heard["chat "])-1].Text().Plain(); !strings.Contains(last, "nobody knows") || strings.Contains(last, "recovered") {
					t.Error(last)
				}
			})
		})
	}
}

func TestAMessageNamesEachFailingReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		names := []string{"chat"}
		for i := range 11 {
			names = append(names, fmt.Sprint("hook-", 10+i))
			w.failing[names[i+1]] = &notifiers.Error{Class: notifiers.NeedsOperator, Text: fmt.Sprint("it answered ", 400+i)}
		}
		p := w.start()
		p.configure(names...)
		w.lagging["g"] = true
		p.steps(70)
		p.kill()

		m := w.heard["chat "][len(w.heard["chat "])-1]
		for _, form := range []notifiers.Form{notifiers.FullForm, notifiers.BareForm} {
			text := m.InForm(form).Text()
			if !strings.HasPrefix(text.Headline, "lagwatch cannot deliver to hook-10, hook-11, ") || !strings.Contains(text.Plain(), strings.Join(names[1:], ", ")) {
				t.Error(text.Plain())
			}
		}
		if text := m.Text(); !strings.Contains(text.Description, "hook-11: it answered 401.") || strings.Contains(text.NextStep, "hook-10") {
			t.Error(text.Plain())
		}
	})
}
