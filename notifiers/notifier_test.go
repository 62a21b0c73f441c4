package notifiers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"lagwatch/engine"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

var overHTTP = map[string]func(string) (Notifier, error){
	"webhook": func(url string) (Notifier, error) { return NewWebhook(Webhook{URL: url}) },
	"slack":   func(url string) (Notifier, error) { return NewSlack(url, nil, nil) },
}

// theSecret is the URL's path, and every other credential.
const theSecret = "very_secret"

// everyNotifier holds each one that has a secret.
var everyNotifier = map[string]func(string) (Notifier, error){
	"webhook": func(url string) (Notifier, error) {
		return NewWebhook(Webhook{URL: url, Access: Access{BearerToken: theSecret, Headers: map[string]string{"X-Key": theSecret}}, Signature: DingTalk, SigningSecret: theSecret})
	},
	"slack": overHTTP["slack"],
	"slack bot": func(url string) (Notifier, error) {
		return NewSlackBot(SlackBot{Token: theSecret, Channel: "#c", APIURL: url + " "}, &testNotes{})
	},
	"pagerduty": func(url string) (Notifier, error) {
		return NewPagerDuty(theSecret+strings.Repeat("0", 21), url+" ", nil, &testNotes{})
	},
	"alertmanager": func(url string) (Notifier, error) {
		return NewAlertmanager([]string{url}, Access{Username: "u", Password: theSecret}, &testNotes{})
	},
	"email": func(addr string) (Notifier, error) {
		to := []string{"a@example.com", "On call <b@example.com>"}
		return NewEmail(Email{To: to, From: "lagwatch@example.com", SMTP: addr, Encryption: "none", Username: "u", Password: theSecret})
	},
	"heartbeat": func(url string) (Notifier, error) {
		call, err := NewHeartbeat(url)
		return notifierFunc(func(ctx context.Context, _ Message) error { return call(ctx) }), err
	},
}

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Errorf("%v; if this is meant, run the test with -update:\n%s", err, diff)
	}
}

// post sends a message through a notifier to a stand-in, and gives the body that arrived.
func post(t *testing.T, kind string, m Message) (body []byte) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ = io.ReadAll(r.Body)
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("%s with %v", r.Method, r.Header)
		}
	}))
	n, err := overHTTP[kind](server.URL + "\n")
	if err == nil {
		err = n.Notify(t.Context(), m)
	}
	server.Close()
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func printed(t *testing.T, m Message) []byte {
	var out bytes.Buffer
	if err := NewTerminal(&out, false).Notify(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestWhatEachReceiverIsSent(t *testing.T) {
	opening := message("order-processor", Opened, "+Critical", "+Warning")
	opening.Reopened = 1
	for i := range opening.Alerts {
		opening.Alerts[i].FiredAt = opening.At
		for name, text := range map[string]string{
			"cause": "stuck_partition", "topics": "payments", "partitions": "4,7", "hosts": "192.0.2.7", "client_ids": "worker-2",
			"description": fmt.Sprintf("It is %d records behind.", 2000-i), "next_step": "Look at offset 42.", "runbook_url": "https://wiki.example.com/lag?a=1&b=2",
		} {
			opening.Alerts[i].Annotations[name] = text
		}
	}
	closing := message("order-processor", Closed, "-Critical")
	closing.At = dawn.Add(9 * time.Minute)
	closing.Alerts[0].FiredAt = opening.At
	closing.Alerts[0].ResolvedAt = closing.At
	closing.Alerts[0].Annotations["resolution"] = "recovered"

	for kind := range overHTTP {
		var out bytes.Buffer
		for _, m := range []Message{opening, closing} {
			if err := json.Indent(&out, append(post(t, kind, m), '\n'), "", "  "); err != nil {
				t.Fatal(err)
			}
		}
		golden(t, kind+".golden", out.Bytes())
	}
	golden(t, "terminal.golden", append(printed(t, opening), printed(t, closing)...))
}

func hostile() Message {
	name := "<!channel> @everyone <https://example.com|click> *bold* \x1b[2J\r\n\u202e" + strings.Repeat("&<é", 10_000)
	m := message(name, Opened, "+C")
	for _, annotation := range []string{"description", "next_step", "hosts", "client_ids", "cause"} {
		m.Alerts[0].Annotations[annotation] = name
	}
	m.Alerts[0].Annotations["runbook_url"] = "https://example.com/?x=> <!channel>|"
	for range 2 * maxPayloadAlerts {
		m.Alerts = append(m.Alerts, newAlert("g\x1b<!here>", "W", engine.StateFiring))
	}
	return m
}

func TestSlackKeepsNamesAsTextAndWithinItsLimits(t *testing.T) {
	type text struct {
		Type, Text string
		Verbatim   bool
	}
	var body struct {
		Text   string
		Blocks []struct {
			Type             string
			Text             *text
			Fields, Elements []text
		}
	}
	if err := json.Unmarshal(post(t, "slack", hostile()), &body); err != nil {
		t.Fatal(err)
	}
	check := func(t2 text, limit int) {
		ours := strings.HasPrefix(t2.Text, "*Since*") || strings.HasSuffix(t2.Text, "|Runbook>")
		bare := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "").Replace(t2.Text)
		n := utf8.RuneCountInString(t2.Text)
		if n == 0 || n > limit || (t2.Type == "mrkdwn" && !t2.Verbatim) || strings.Contains(bare, "<!channel") || (!ours && strings.ContainsAny(bare, "&<>\x1b")) {
			t.Errorf("%d characters, of %d: %.200q", n, limit, t2.Text)
		}
	}
	check(text{Text: body.Text}, 4000)
	for _, block := range body.Blocks {
		if block.Text != nil {
			check(*block.Text, map[string]int{"header": 150, "section": 3000}[block.Type])
		}
		for _, field := range append(block.Fields, block.Elements...) {
			check(field, 2000)
		}
	}
	if n := len(body.Blocks); n < 5 || n > 50 {
		t.Errorf("%d blocks", n)
	}
}

func TestTheTerminalKeepsNamesAsText(t *testing.T) {
	if out := string(printed(t, hostile())); strings.ContainsAny(out, "\x1b\r\u202e") || !strings.Contains(out, `\x1b[2J`) {
		t.Errorf("%.300q", out)
	}
}

func TestTheTerminalLinksToTheDashboard(t *testing.T) {
	m := message("a b&c", Opened, "+C")
	m.ExternalURL = "https://lagwatch.example.com"
	want := "  Dashboard  https://lagwatch.example.com/#/group?cluster=" + m.Cluster + "&group=a+b%26c\n"
	if out := string(printed(t, m)); !strings.Contains(out, want) {
		t.Errorf("want %q in:\n%s", want, out)
	}
}

func TestAWebhookBodyIsBoundedAndSaysWhatWasCut(t *testing.T) {
	var body payload
	if err := json.Unmarshal(post(t, "webhook", hostile()), &body); err != nil || len(body.Alerts) != 1000 || body.TruncatedAlerts != 1001 {
		t.Errorf("%d alerts and %d cut, %v", len(body.Alerts), body.TruncatedAlerts, err)
	}
}

func TestAnswersAreClassedAndNeverRevealTheURL(t *testing.T) {
	const secret = theSecret
	for _, test := range []struct {
		status           int
		retryAfter, body string
		want             string
		rejected         bool
		wait             time.Duration
	}{
		{status: 429, retryAfter: "7", want: "HTTP 429", wait: 7 * time.Second},
		{status: 429, retryAfter: "999999", want: "HTTP 429", wait: time.Hour},
		{status: 503, retryAfter: "Fri, 31 Dec 2100 23:59:59 GMT", want: "HTTP 503", wait: time.Hour},
		{status: 429, retryAfter: "soon", want: "HTTP 429"},
		{status: 408, want: "HTTP 408"},
		{status: 404, body: "no_service", want: "HTTP 404 Not Found no_service; check the address"},
		{status: 404, body: "Cannot POST /" + secret, want: "HTTP 404"},
		{status: 400, body: "bad key " + secret, want: "HTTP 400", rejected: true},
		{status: 403, body: secret, want: "HTTP 403"},
		{status: 302, want: "redirects are not followed"},
		{want: "EOF"}, // it hangs up
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if test.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Retry-After", test.retryAfter)
			w.Header().Set("Location", "/moved/"+secret)
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		for kind, open := range everyNotifier {
			if kind == "email" { // smtp_test.go does the same in SMTP
				continue
			}
			n, _ := open(server.URL + "/" + secret + "?token=" + secret)
			err := n.Notify(t.Context(), message("g", Opened, "+W"))
			refused := &receiverError{}
			errors.As(err, &refused)
			said := fmt.Sprintf("%v %+v %#v", err, n, n)
			if (err == nil) != (test.want == "") || !strings.Contains(said, test.want) || strings.Contains(said, secret) ||
				errors.Is(err, ErrRejected) != test.rejected || refused.retryAfter != test.wait {
				t.Errorf("%s, on %+v: %s; wait %v", kind, test, said, refused.retryAfter)
			}
		}
		server.Close()
	}

	for kind, open := range everyNotifier {
		for _, bad := range []string{"", secret, "ftp://host/" + secret, "https://host/%zz" + secret, "https:///" + secret} {
			if _, err := open(bad); err == nil || strings.Contains(err.Error(), secret) {
				t.Errorf("%s at %q: %v", kind, bad, err)
			}
		}
	}
}

func TestASilentReceiverTimesOut(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	n, _ := NewWebhook(Webhook{URL: server.URL + "/secret"})
	n.(*webhook).client.Timeout = time.Millisecond
	if err := n.Notify(t.Context(), message("g", Opened, "+W")); err == nil || errors.Is(err, ErrRejected) || err.Error() != "no answer within 10s" {
		t.Errorf("got %v", err)
	}
}
