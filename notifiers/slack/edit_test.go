package slack

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

// refuse makes the stand-in answer some requests itself, for as long as the function says so.
func refuse(s *notifiertest.Service, refuses func(w http.ResponseWriter, r *http.Request) bool) {
	s.Lock()
	defer s.Unlock()
	usual := s.Serve
	s.Serve = func(w http.ResponseWriter, r *http.Request) {
		if !refuses(w, r) {
			usual(w, r)
		}
	}
}

func TestNoFailedEditCostsOrDelaysAMessage(t *testing.T) {
	for name, refusal := range map[string]http.HandlerFunc{
		"a rate limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"an error of its own": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"ok":false,"error":"streaming_state_conflict"}`)
		},
		"an outage": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				notes := dispatch.ScratchNotes("")
				o, slack := newSlack(t, notes, new([]string))
				o.Send(notifiertest.NewMessage("a", notifiers.Opened, "+W"))
				slack.Expect(`WARNING`)

				mendedAt := time.Now().Add(5 * time.Minute)
				refuse(slack, func(w http.ResponseWriter, r *http.Request) bool {
					isRefused := strings.HasSuffix(r.URL.Path, "update") && time.Now().Before(mendedAt)
					if isRefused {
						refusal(w, r)
					}
					return isRefused
				})
				for _, m := range []notifiers.Message{notifiertest.NewMessage("a", notifiers.Escalated, "+C", "+W"), notifiertest.NewMessage("b", notifiers.Opened, "+C"), notifiertest.NewMessage("a", notifiers.Closed, "-C", "-W")} {
					o.Send(m)
					time.Sleep(2 * time.Second)
					if stats := o.Stats(); stats.Waiting > 0 || stats.LastError != "" {
						t.Errorf("%s waits: %+v", notifiertest.Describe(m), stats)
					}
				}
				slack.Expect(`^postMessage.*CRITICAL: a`, `^postMessage.*CRITICAL: b`, `^postMessage.*RESOLVED: a`, `^update.*RESOLVED`, `^update.*RESOLVED`)
				if len(notes.All()) != 1 {
					t.Errorf("only b's thread should be left: %s", notes.All())
				}
			})
		})
	}
}

func TestEditsThatMeetASlowOneAreAllMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		groups := []string{"a", "b", "c"}
		for _, group := range groups {
			o.Send(notifiertest.NewMessage(group, notifiers.Opened, "+W"))
		}
		slack.Expect(`WARNING: a`, `WARNING: b`, `WARNING: c`)

		refuse(slack, func(_ http.ResponseWriter, r *http.Request) bool {
			if r.FormValue("ts") == "1" {
				slack.Unlock() // the other requests go on meanwhile
				time.Sleep(300 * time.Millisecond)
				slack.Lock()
			}
			return false
		})
		time.Sleep(time.Second) // so that the slow edit falls between two tries of those that wait
		for _, group := range groups {
			o.Send(notifiertest.NewMessage(group, notifiers.Closed, "-W"))
		}
		slack.Expect(`^postMessage.*RESOLVED: b`, `^update ts=1 .*RESOLVED: a`, `^postMessage.*RESOLVED: c`, `^postMessage.*RESOLVED: a`,
			`^update ts=[23] .*RESOLVED`, `^update ts=[23] .*RESOLVED`)
	})
}

func TestSlackGetsTextWhereItRefusesBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		refuse(slack, func(w http.ResponseWriter, r *http.Request) bool {
			hasBlocks := r.FormValue("blocks") != "[]"
			if hasBlocks {
				fmt.Fprint(w, `{"ok":false,"error":"invalid_blocks"}`)
			}
			return hasBlocks
		})
		o.Send(notifiertest.NewMessage("a", notifiers.Opened, "+C"))
		slack.Expect(`^postMessage ts= thread= broadcast= <!here>.*CRITICAL: a is behind`)
		o.Send(notifiertest.NewMessage("a", notifiers.Closed, "-C"))
		slack.Expect(`^update ts=1 .*RESOLVED`, `^update ts=1 .*RESOLVED`, `^postMessage ts= thread=1 .*RESOLVED`)

		o.Send(linked(sickHost, "b", notifiers.Opened, "+C"))
		slack.Expect(`1 group in trouble`, `CRITICAL: b is behind`)
	})
}

func TestAChannelWithoutThreadsGetsEachMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		refuse(slack, func(w http.ResponseWriter, r *http.Request) bool {
			isReply := r.FormValue("thread_ts") != ""
			if isReply {
				fmt.Fprint(w, `{"ok":false,"error":"restricted_action_non_threadable_channel"}`)
			}
			return isReply
		})
		o.Send(notifiertest.NewMessage("a", notifiers.Opened, "+W"))
		slack.Expect(`WARNING`)
		o.Send(notifiertest.NewMessage("a", notifiers.Closed, "-W"))
		slack.Expect(`^update`, `^postMessage ts= thread= .*RESOLVED`)
		o.Send(linked(sickHost, "b", notifiers.Opened, "+C"))
		slack.Expect(`1 group in trouble`, `^postMessage ts= thread= .*CRITICAL: b is behind`)
	})
}

func TestAnEditOfWideTextIsWithinSlacksBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		o.Send(notifiertest.NewMessage("a", notifiers.Opened, "+W"))
		slack.Expect(`WARNING`)
		rise := notifiertest.NewMessage("a", notifiers.Escalated, "+C", "+W")
		rise.Alerts[0].Annotations["description"] = strings.Repeat("遅", 2800)
		o.Send(rise)
		slack.Expect(`^postMessage.*CRITICAL`, `^update.*CRITICAL`)
	})
}
