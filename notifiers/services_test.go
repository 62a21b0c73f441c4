package notifiers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"lagwatch/rules"
)

type testNotes struct {
	mu     sync.Mutex
	values map[NoteKey][]byte
}

func (n *testNotes) Get(key NoteKey) []byte { return n.All()[key] }

func (n *testNotes) Set(key NoteKey, value []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.values == nil {
		n.values = map[NoteKey][]byte{}
	}
	n.values[key] = value
	if value == nil {
		delete(n.values, key)
	}
}

func (n *testNotes) All() map[NoteKey][]byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.values)
}

// A standIn is a service that runs in memory, so that its rate limits can be held to in scripted time.
type standIn struct {
	t     *testing.T
	mu    sync.Mutex
	calls map[string][]time.Time
	log   []string
	serve func(w http.ResponseWriter, r *http.Request)
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := httptest.NewRecorder()
	s.serve(w, r)
	return w.Result(), nil
}

func (s *standIn) reach(client *http.Client) {
	checker := client.Transport.(statusChecker)
	checker.next = s
	client.Transport = checker
}

func (s *standIn) limit(method string, most int, within time.Duration) {
	if s.calls == nil {
		s.calls = map[string][]time.Time{}
	}
	s.calls[method] = append(slices.DeleteFunc(s.calls[method], func(at time.Time) bool { return time.Since(at) >= within }), time.Now())
	if len(s.calls[method]) > most {
		s.t.Errorf("more than %d of %s in %v", most, method, within)
	}
}

func (s *standIn) expect(want ...string) {
	s.t.Helper()
	time.Sleep(10 * time.Minute)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.EqualFunc(s.log, want, func(got, want string) bool { return regexp.MustCompile("(?s)" + want).MatchString(got) }) {
		s.t.Errorf("\n got %.600q\nwant %q", s.log, want)
	}
	s.log = nil
}

// newSlack gives a bot's outbox, and the Web API that it calls. The API fails once with each word in *errs.
func newSlack(t *testing.T, notes Notes, errs *[]string) (*Outbox, *standIn) {
	s, posted := &standIn{t: t}, 0
	s.serve = func(w http.ResponseWriter, r *http.Request) {
		method, text := strings.TrimPrefix(r.URL.Path, "/api/chat."), r.FormValue("text")
		if method == "update" {
			s.limit(method, 50, time.Minute)
		} else {
			s.limit(method, 1, 990*time.Millisecond)
		}
		var blocks []any
		switch {
		case len(*errs) > 0:
			fmt.Fprintf(w, `{"ok":false,"error":%q}`, (*errs)[0])
			*errs = (*errs)[1:]
		case r.FormValue("token") != "xoxb-1" || r.FormValue("link_names") != "" || (method == "update" && r.FormValue("channel") != "C1"),
			text == "" || len(text) > 4000 || json.Unmarshal([]byte(r.FormValue("blocks")), &blocks) != nil || len(blocks) > 50:
			t.Errorf("Slack would refuse %.300v", r.Form)
		default:
			posted++
			s.log = append(s.log, fmt.Sprintf("%s ts=%s thread=%s broadcast=%s %s", method, r.FormValue("ts"), r.FormValue("thread_ts"), r.FormValue("reply_broadcast"), text))
			fmt.Fprintf(w, `{"ok":true,"channel":"C1","ts":"%d"}`, posted)
		}
	}
	n, err := NewSlackBot(SlackBot{Token: "xoxb-1\n", Channel: "#kafka", Mentions: Mentions{rules.Critical: {"@here", "S012AB"}}}, notes)
	if err != nil {
		t.Fatal(err)
	}
	s.reach(n.(*slackBot).client)
	o := NewOutbox(n, nil, nil)
	t.Cleanup(func() { o.Close(t.Context()) })
	return o, s
}

func TestASlackBotKeepsOneThreadAnIncident(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notes, errs := &testNotes{}, []string{"ratelimited", "not_in_channel"}
		o, slack := newSlack(t, notes, &errs)
		o.Send(message("<!channel>", Opened, "+W"))
		slack.expect(`^postMessage ts= thread= broadcast= 🟠 WARNING: &lt;!channel&gt; is`)

		o, slack = newSlack(t, notes, &errs) // as after a restart, with the opening still in flight
		o.Send(message("<!channel>", Opened, "+W"))
		slack.expect(`^update ts=1 .*WARNING`)
		o.Send(message("<!channel>", Escalated, "+C", "+W"))
		slack.expect(`^postMessage ts= thread= broadcast= <!here> <!subteam\^S012AB> 🔴`, `^update ts=1 thread= broadcast= 🔴 CRITICAL`)
		o.Send(message("<!channel>", Closed, "-C", "-W"))
		slack.expect(`^update ts=2 .*RESOLVED`, `^update ts=1 .*RESOLVED`, `^postMessage ts= thread=1 broadcast= ✅`)

		o.Send(message("g", Opened, "+W"))
		slack.expect(`^postMessage ts= thread= `)
		errs = []string{"message_not_found"}
		o.Send(message("g", Closed, "-W"))
		slack.expect(`^postMessage ts= thread= .*RESOLVED`)
		if len(notes.All()) > 0 {
			t.Errorf("still remembered: %s", notes.All())
		}
	})
}

func TestAStormIsOneDigestInSlack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, &testNotes{}, new([]string))
		storm := func(reason Reason, alert string) (all []Message) {
			for i := range 400 {
				m := message(fmt.Sprint("group-", i), reason, alert)
				m.Alerts[0].Annotations["hosts"] = fmt.Sprint("192.0.2.", i%200)
				m.Alerts[0].Annotations["lagging_topics"] = []string{"orders", "orders,logs"}[i%2]
				all = append(all, m)
			}
			return all
		}
		o.Send(append(storm(Opened, "+C"), message("", Opened, "+C"))...)
		slack.expect(`CRITICAL: is behind`, `<!here>.* 400 consumer groups in trouble \(400 new, 0 resolved\). 400 of 400 share the cause stalled
400 of 400 share the topic orders
200 of 400 share the topic logs$`)

		for _, m := range storm(Closed, "-C") { // they recover over two minutes
			o.Send(m)
			time.Sleep(300 * time.Millisecond)
		}
		time.Sleep(10 * time.Minute)
		sent := o.Stats().Sent
		slack.mu.Lock()
		defer slack.mu.Unlock()
		if n := len(slack.log); n > 12 || sent != 801 {
			t.Errorf("%d messages, and %+v", n, o.Stats())
		}
	})
}

func TestPagerDutyGetsEachIncidentInOrderOnAStableKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, open, busy := &standIn{t: t}, map[string]bool{}, 0
		s.serve = func(w http.ResponseWriter, r *http.Request) {
			s.limit("enqueue", 120, time.Minute)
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
		n, _ := NewPagerDuty(strings.Repeat("k", 32), "", nil, &testNotes{})
		s.reach(n.(*pagerDuty).client)
		o := NewOutbox(n, nil, nil)
		o.Send(message("quiet", Opened, "+I"))
		for i := range 300 {
			group := fmt.Sprint(i, strings.Repeat("x", 30_000*(i%2)))
			o.Send(message(group, Opened, "+C", "+I"))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		for i := range 300 { // only the info alert is left, which pages nobody
			o.Send(message(fmt.Sprint(i, strings.Repeat("x", 30_000*(i%2))), AlertsLeft, "+I", "-C"))
		}
		time.Sleep(time.Hour)
		o.Close(t.Context())
		if len(open) != 300 || slices.Contains(slices.Collect(maps.Values(open)), true) {
			t.Errorf("%d incidents, and some may be open", len(open))
		}
	})
}

func TestAlertmanagerGetsItsAlertsAgainEachMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, notes := &standIn{t: t}, &testNotes{}
		s.serve = func(w http.ResponseWriter, r *http.Request) {
			var alerts []postedAlert
			if err := json.NewDecoder(r.Body).Decode(&alerts); err != nil || r.URL.Host == "down" || r.URL.Path != "/am/api/v2/alerts" {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			s.log = append(s.log, fmt.Sprint("firing=", alerts[0].EndsAt.After(time.Now().Add(4*time.Minute))))
		}
		start := func() *Outbox {
			n, _ := NewAlertmanager([]string{"http://down", "http://up/am/"}, Access{}, notes)
			s.reach(n.(*alertmanager).client)
			o := NewOutbox(n, nil, nil)
			time.Sleep(time.Second)
			return o
		}
		o := start()
		o.Send(message("g", Opened, "+C"))
		s.expect(slices.Repeat([]string{"firing=true"}, 11)...)
		o.Close(t.Context())

		o = start()
		closing := message("g", Closed, "-C")
		closing.Alerts[0].ResolvedAt = time.Now()
		o.Send(closing)
		s.expect(append([]string{"firing=true"}, slices.Repeat([]string{"firing=false"}, 6)...)...)
		o.Close(t.Context())
		if len(notes.All()) > 0 {
			t.Errorf("still remembered: %s", notes.All())
		}
	})
}

func TestSignaturesMatchTheirKnownAnswers(t *testing.T) {
	sign := func(scheme Signature, key string, at int64) *signedRequest {
		s, err := newSigner(scheme, hide(key))
		if err != nil {
			t.Fatal(err)
		}
		r := &signedRequest{url: "https://example.com/?access_token=t", id: "msg_1", header: http.Header{}, body: []byte(`{"a":1}`)}
		s(r, time.Unix(at, 0))
		return r
	}
	// Each is from: printf MESSAGE | openssl dgst -sha256 -hmac KEY -binary | base64
	for _, test := range [][2]string{
		{sign(StandardWebhooks, "whsec_a2tra2tra2tra2tra2tra2tra2tra2tr", 1700000000).header.Get("Webhook-Signature"), "v1,bYr7Rz93bX8WqNI5XVthzq7NE/LcYrDkos9dgSLYHOc="},
		{sign(DingTalk, "secret", 1599360473).url, "sign=h%2F3f4uEADBeKkVuXX2NS1pXSEqARbYb1RV0kmXPBfn0%3D&timestamp=1599360473000"},
		{string(sign(Feishu, "secret", 1599360473).body), `{"a":1,"sign":"q4jswNiMy51J5JuQV566yJat0/lQ/c+22kINzUgKsGU=","timestamp":"1599360473"}`},
	} {
		if !strings.HasSuffix(test[0], test[1]) {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
}

func TestABodyTemplateIsCheckedAtOnceAndCannotBreakItsJSON(t *testing.T) {
	for template, want := range map[string]string{"{{ .Headline }}": "can't evaluate field Headline", "{{ .Text": "body.a.0", "{{ cut .Text }}": "wrong number"} {
		if _, err := NewWebhook(Webhook{URL: "http://host", Body: map[string]any{"a": []any{template}}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", template, err)
		}
	}

	s, answer := &standIn{t: t}, ""
	s.serve = func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Group, Short string
			N            int
		}
		if user, password, _ := r.BasicAuth(); json.NewDecoder(r.Body).Decode(&body) != nil || user+password+r.Header.Get("X-Team") != "upt" ||
			body.Group != "\"},\n<@é" || body.Short != "\"},\n‹…" || body.N != 7 {
			t.Errorf("got %+v with %v", body, r.Header)
		}
		fmt.Fprint(w, answer)
	}
	n, _ := NewWebhook(Webhook{
		URL: "http://host", Access: Access{Username: "u", Password: "p", Headers: map[string]string{"X-Team": "t"}}, StatusField: "code", RetryCodes: []int{-1},
		Body: map[string]any{"group": "{{ .Group }}", "short": "{{ .Group | inert | cut 11 }}", "n": 7},
	})
	s.reach(n.(*webhook).client)
	for given, want := range map[string]string{`{"code":0}`: "<nil>", `{"code":-1}`: "code -1 0", `{"code":19021}`: "documentation 2", `ok`: "status_field 1"} {
		answer = given
		err := n.Notify(t.Context(), message("\"},\n<@é", Opened, "+W"))
		got := fmt.Sprint(err)
		if refused := (*receiverError)(nil); errors.As(err, &refused) {
			got += fmt.Sprint(" ", refused.class)
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("on %s: %s", given, got)
		}
	}
}
