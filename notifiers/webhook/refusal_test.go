package webhook

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

func webhookOutbox(t *testing.T, body map[string]any, accepts func(body []byte) int) (*notifiertest.Outbox, *notifiertest.Service) {
	s := &notifiertest.Service{T: t}
	s.Serve = func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := accepts(body)
		w.WriteHeader(status)
		if status == http.StatusOK {
			s.Log = append(s.Log, string(body))
		}
	}
	n, err := New(Config{URL: "http://host", Body: body})
	if err != nil {
		t.Fatal(err)
	}
	n.Notifier.(*notifier).client.Transport = s
	o := notifiertest.StartOutbox(t, n)
	return o, s
}

func TestAMessageThatIsTooLargeArrivesInAPlainerForm(t *testing.T) {
	for limit, want := range map[int]string{50_000: `"truncatedAlerts":0.*"next_step":"x+…"`, 1000: `"truncatedAlerts":39.*g is behind`} {
		synctest.Test(t, func(t *testing.T) {
			o, s := webhookOutbox(t, nil, func(body []byte) int {
				return map[bool]int{true: http.StatusOK, false: http.StatusRequestEntityTooLarge}[len(body) < limit]
			})
			m := notifiertest.NewMessage("g", notifiers.Opened, slices.Repeat([]string{"+C"}, 40)...)
			for _, a := range m.Alerts {
				a.Annotations["next_step"] = strings.Repeat("x", 4000)
			}
			o.Send(m)
			synctest.Wait()
			if stats := o.Stats(); stats.Sent != 1 || stats.Refused {
				t.Errorf("at once: %+v", stats)
			}
			s.Expect(want)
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
		o.Send(notifiertest.NewMessage("odd", notifiers.Opened, "+C"))
		time.Sleep(time.Hour)
		o.Send(notifiertest.NewMessage("plain", notifiers.Opened, "+C"))
		synctest.Wait()
		stuck := o.Stuck(time.Time{})
		if stats := o.Stats(); !stats.Refused || stats.Waiting != 1 || !slices.Equal(stuck, []notifiers.Subject{{Cluster: "prod", Group: "odd"}}) {
			t.Errorf("another message has hidden the refusal: %+v, %v", stats, stuck)
		}

		time.Sleep(time.Until(mendedAt))
		s.Expect("plain is behind", `odd is behind`)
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
			o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+C"))
			s.Expect(`^{"card":\["CRITICAL: g is behind.*"kind":"text"}$`)
		})
	}
}
