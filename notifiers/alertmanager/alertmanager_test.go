package alertmanager

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/webclient"
)

func TestTheChecksOfEveryNotifier(t *testing.T) {
	notifiertest.CheckHTTP(t, func(url string) (notifiers.Receiver, error) {
		return New([]string{url}, webclient.Access{Username: "u", Password: notifiertest.TheSecret}, dispatch.ScratchNotes(""))
	})
}

func TestAlertmanagerGetsItsAlertsAgainEachMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, notes := &notifiertest.Service{T: t}, dispatch.ScratchNotes("")
		s.Serve = func(w http.ResponseWriter, r *http.Request) {
			var alerts []postedAlert
			if err := json.NewDecoder(r.Body).Decode(&alerts); err != nil || r.URL.Host == "down" || r.URL.Path != "/am/api/v2/alerts" {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			s.Log = append(s.Log, fmt.Sprint("firing=", alerts[0].EndsAt.After(time.Now().Add(4*time.Minute))))
		}
		start := func() *notifiertest.Outbox {
			n, _ := New([]string{"http://down", "http://up/am/"}, webclient.Access{}, notes)
			n.Notifier.(*notifier).client.Transport = s
			o := notifiertest.StartOutbox(t, n)
			time.Sleep(time.Second)
			return o
		}
		o := start()
		o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+C"))
		s.Expect(slices.Repeat([]string{"firing=true"}, 11)...)
		o.Close(t.Context())

		o = start()
		closing := notifiertest.NewMessage("g", notifiers.Closed, "-C")
		closing.Alerts[0].ResolvedAt = time.Now()
		o.Send(closing)
		s.Expect(append([]string{"firing=true"}, slices.Repeat([]string{"firing=false"}, 6)...)...)
		o.Close(t.Context())
		if len(notes.All()) > 0 {
			t.Errorf("still remembered: %s", notes.All())
		}
	})
}

func TestAlertmanagerIsNotRefreshedWithWhatItWasNeverSent(t *testing.T) {
	notes := dispatch.ScratchNotes("")
	n, _ := New([]string{"http://127.0.0.1:9"}, webclient.Access{}, notes)
	if err := n.Notify(t.Context(), notifiertest.WantedFor(0), notifiertest.NewMessage("g", notifiers.Opened, "+C")); !errors.Is(err, notifiers.ErrWithdrawn) || len(notes.All()) > 0 {
		t.Errorf("after %v, it would post %s", err, notes.All())
	}
}
