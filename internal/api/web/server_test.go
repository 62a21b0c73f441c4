package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/api/query"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/notifiers/terminal"
	"lagwatch/offsets"
	"lagwatch/rules"
)

const oddName = "a/../b c\"\n<é>%2F"

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// A stillLoop answers queries from an engine that nothing else drives.
type stillLoop struct {
	longestQuery time.Duration
	engine       *engine.Engine
	err          error
}

func (l *stillLoop) Query(_ context.Context, read func(*engine.Engine)) error {
	if l.err == nil {
		began := time.Now()
		read(l.engine)
		l.longestQuery = max(l.longestQuery, time.Since(began))
	}
	return l.err
}

// A site is a server over one engine, which the test steps by hand.
type site struct {
	*stillLoop
	*Server
	watched *query.Watched
	t       testing.TB
}

const testRules = `
rules:
  - {alert: Big, expr: lag > 50}
  - {alert: Later, expr: lag > 50, for: 1h, severity: critical}`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDispatcher(t testing.TB) *dispatch.Dispatcher {
	log := slog.New(slog.DiscardHandler)
	d, err := dispatch.New(store.New(nil, log), nil, "", log)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })

	var stuck silence.Matcher
	must(t, stuck.UnmarshalText([]byte("group=stuck")))
	routing := policy.Routing{
		Receivers: []string{"terminal"},
		Routes:    []policy.Route{{Match: []silence.Matcher{stuck}, Receivers: []string{"terminal"}}},
	}
	must(t, d.Configure(routing, map[string]notifiers.Receiver{"terminal": {Notifier: terminal.New(io.Discard, false)}}, nil))
	return d
}

func newSite(t testing.TB) site {
	ruleSet, err := rules.Parse("test.yaml", []byte(testRules), measure.Catalogue)
	must(t, err)
	loop := &stillLoop{engine: engine.New(engine.Config{Cluster: "prod", Rules: ruleSet})}
	d := newDispatcher(t)
	_, err = d.NewLoop(engine.Config{Cluster: "prod"}) // whose book knows the routes
	must(t, err)
	clusters := query.NewSet(query.Config{Expected: 1, Dispatcher: d})
	clusters.RecordReload(nil, nil)
	watched := clusters.Watch("prod", loop, query.Source{Stats: func() offsets.Stats { return offsets.Stats{Skipped: 3} }})
	server := NewServer(Config{Version: "v1", Clusters: clusters, Dispatcher: d, Loopback: true, Token: "t0ken"})
	return site{stillLoop: loop, Server: server, watched: watched, t: t}
}

func (s site) loaded() site {
	hourAgo := dawn.Add(-time.Hour)
	s.engine.Step(offsets.Step{At: dawn, Events: []offsets.Event{
		{Kind: offsets.KindCommit, Group: oddName, Topic: "t", Offset: 100},
		{Kind: offsets.KindCommit, Group: "stuck", Topic: "t", Offset: 1, TS: hourAgo},
		{Kind: offsets.KindGroup, Group: "stuck", Members: []offsets.Member{{
			ID: "m", ClientID: "c", Host: "/192.0.2.1", MaxPollIntervalMS: 300_000, Assigned: map[string][]int32{"t": {0, 1}},
		}}},
		{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}},
		{Kind: offsets.KindReady},
	}})
	return s
}

// expect checks a route's status, and that its body has the parts in order.
func (s site) expect(request string, status int, parts ...string) string {
	s.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	target, body, _ := strings.Cut(target, " ")
	w := httptest.NewRecorder()
	r := httptest.NewRequest(method, "http://127.0.0.1:9740"+target, strings.NewReader(body))
	r.Header.Set(TokenHeader, s.Token)
	s.ServeHTTP(w, r)
	if w.Code != status || (strings.HasPrefix(target, "/api/") && !json.Valid(w.Body.Bytes())) {
		s.t.Errorf("%s: %d %s", request, w.Code, w.Body)
	}
	rest, found := w.Body.String(), false
	for _, part := range parts {
		_, rest, found = strings.Cut(rest, part)
		if !found {
			s.t.Errorf("%s lacks %s:\n%s", request, part, w.Body)
			break
		}
	}
	return w.Body.String()
}

func TestBeforeAnythingHasLoaded(t *testing.T) {
	s := newSite(t)
	s.expect("GET /healthz", 200, "ok")
	s.expect("GET /readyz", 503, "0 live")
	s.expect("GET /api/v1/groups", 200, `"groups":[]`)
	s.expect("GET /api/v1/alerts", 200, `"alerts":[]`)
	s.loaded().expect("GET /readyz", 200)
}

func TestTheAPI(t *testing.T) {
	s := newSite(t).loaded()
	s.expect("GET /api/v1/groups?cluster=prod", 200,
		`{"at":"2026-01-31T03:00:00Z","groups":[{"cluster":"prod","group":"stuck","status":"firing","severity":"warning","cause":"none","labels":{},"rebalances":0,"signals":{`,
		`"lag":99,`, `"lag_time":"+Inf"`, `"produce_rate":null`, `"status":"ok","severity":null`)
	s.expect("GET /api/v1/groups/stuck", 200,
		`"members":[{"id":"m","client_id":"c","host":"192.0.2.1","partitions":2,`, `"lag":"≥ 99"`,
		`{"topic":"t","partition":0,"status":"ok","offset":1,"start":0,"end":100,"member":"m","signals":{`, `"skew":1`,
		`{"topic":"t","partition":1,"status":"stale","offset":null,"start":null,"end":null,"member":"m"`, `"lag":null`)
	s.expect("GET /api/v1/groups/"+url.PathEscape(oddName), 200, `"members":[]`, `"member":null`)
	s.expect("GET /api/v1/alerts", 200,
		`"state":"firing","held":false,"silenced_by":[],"labels":{"alertname":"Big"`, `"active_at":"2026-01-31T03:00:00Z","fired_at":"2026-01-31T03:00:00Z"`,
		`"state":"pending"`, `"fired_at":null`)

	s.expect("GET /api/v1/groups/nobody", 404, `{"error":"cluster prod has no group`)
	s.expect("GET /api/v1/groups?cluster=test", 404, `{"error":"no cluster`)
	s.expect("GET /api/v2/groups", 404, `{"error":"no such route`)
	s.expect("POST /api/v1/alerts", 405, `{"error":`)
}

func TestMetrics(t *testing.T) {
	body := newSite(t).loaded().expect("GET /metrics", 200,
		`lagwatch_alerts{cluster="prod",state="firing"} 1`,
		`lagwatch_notifications_total{receiver="terminal",result="sent"} 0`, `lagwatch_offsets_skipped_total{cluster="prod"} 3`, `lagwatch_ready{cluster="prod"} 1`,
		`lagwatch_group_lag{cluster="prod",group="a/../b c\"\n<é>%2F"} 0`, `lagwatch_group_lag{cluster="prod",group="stuck"} 99`,
		`lagwatch_group_lag_time_seconds{cluster="prod",group="stuck"} +Inf`, `lagwatch_group_poll_usage_ratio{cluster="prod",group="stuck"} 0`)
	if problems, err := promlint.New(strings.NewReader(body)).Lint(); len(problems) > 0 || err != nil {
		t.Errorf("%v, %v", problems, err)
	}
}

func TestAStoppedLoopIsNotHealthy(t *testing.T) {
	s := newSite(t).loaded()
	s.err = pipeline.ErrStopped
	for _, route := range []string{"/healthz", "/readyz", "/api/v1/groups", "/api/v1/groups/stuck", "/api/v1/alerts"} {
		s.expect("GET "+route, 503, "shutting down")
	}
}

func TestTheRunbookHasASectionForEachCause(t *testing.T) {
	page := httptest.NewRecorder()
	runbook(page, nil)
	signals := measure.Catalogue
	for _, cause := range signals[slices.IndexFunc(signals, func(s rules.Signal) bool { return s.Name == "cause" })].Values {
		if !strings.Contains(page.Body.String(), `<h3 id="`+cause+`">`) {
			t.Errorf("there is no section for %s", cause)
		}
	}
}

func TestSeveralClusters(t *testing.T) {
	s := newSite(t).loaded()
	other := &stillLoop{engine: engine.New(engine.Config{Cluster: "dev"})}
	other.engine.Step(offsets.Step{At: dawn, Events: []offsets.Event{
		{Kind: offsets.KindCommit, Group: "stuck", Topic: "t"},
		{Kind: offsets.KindCommit, Group: "only", Topic: "t"},
	}})
	dev := s.Clusters.Watch("dev", other, query.Source{})
	s.expect("GET /api/v1/groups", 200, `"cluster":"prod","group":"stuck"`, `"cluster":"dev","group":"only"`, `"status":"ok"`)
	s.expect("GET /api/v1/groups/stuck", 400, "each of dev, prod")
	s.expect("GET /api/v1/groups/stuck?cluster=dev", 200, `"status":"loading"`)
	s.expect("GET /api/v1/groups/only", 200, `"cluster":"dev"`)
	s.expect("GET /readyz", 503, "dev is 0% loaded")
	if s.Clusters.JudgesAll(t.Context()) {
		t.Error("it claims to judge a cluster that is loading")
	}
	s.Clusters.Unwatch(dev)
	if !s.Clusters.JudgesAll(t.Context()) {
		t.Error("it does not claim to judge its one cluster")
	}
}

func TestExplainRulesAndOwners(t *testing.T) {
	s := newSite(t).loaded()
	s.expect("GET /api/v1/explain/stuck", 200, `"rule":"Big"`, `"state":"firing"`, `{"depth":1,"text":"lag","value":"99"}`,
		`"goes_to":[{"receiver":"terminal","route":1,"muted":false}]`, `"rule":"Later"`, `"remaining":3600`)
	s.expect("GET /api/v1/rules", 200, `"name":"Big"`, `"subjects":2,"pending":0,"firing":1,"health":"ok"`, `"reload":{`)
	s.expect("GET /api/v1/receivers", 200, `"name":"terminal"`, `"deliveries":[]`)
	s.expect("GET /api/v1/status", 200, `"cluster":"prod","ready":true`)
	if body := s.expect("GET /api/v1/groups?unowned=true", 200, `"status":"ok"`); strings.Contains(body, "stuck") {
		t.Errorf("a route owns stuck: %s", body)
	}
}

const aSilence = `{"matchers":["group=stuck"],"for":"2h","author":"ops","reason":"replay"}`

func TestSilences(t *testing.T) {
	s := newSite(t).loaded()
	var made SilenceBody
	err := json.Unmarshal([]byte(s.expect("POST /api/v1/silences "+aSilence, 200, `"matchers":["group=\"stuck\""]`)), &made)
	if err != nil {
		t.Fatal(err)
	}
	s.expect("GET /api/v1/alerts", 200, `"silenced_by":["`+made.Silence.ID)
	s.expect("DELETE /api/v1/silences/"+made.Silence.ID, 200, `"silences":[]`)
	s.expect("DELETE /api/v1/silences/"+made.Silence.ID, 404)
	for from, want := range map[string][2]string{
		"group=stuck": {"group=~.*", "some alerts fail"}, `"2h"`: {`"soon"`, "is not a time"}, `"ops"`: {`" "`, "an author"},
		`"for"`: {`"four"`, "unknown field"}, `"for":"2h",`: {"", "say how long"}, "stuck": {"~(", "regular expression"},
	} {
		s.expect("POST /api/v1/silences "+strings.Replace(aSilence, from, want[0], 1), 400, want[1])
	}
}

func TestWhatASilenceWouldMatch(t *testing.T) {
	s := newSite(t).loaded()
	for matchers, want := range map[string][2]int{
		"group=stuck":                 {2, 1},
		"group=stuck alertname=Big":   {1, 1},
		"alertname=Later":             {1, 2},
		"group=stuck topic=t":         {0, 0}, // these rules raise no alert that has a topic
		"topic=t partition=1":         {0, 0},
		"group=stuck topic=other":     {0, 0},
		"group=stuck alertname=Other": {0, 0},
		"gruop=stuck":                 {0, 0},
		"group=stuck cluster=dev":     {0, 0},
	} {
		query := url.Values{"matcher": strings.Fields(matchers)}.Encode()
		s.expect("GET /api/v1/silence-reach?"+query, 200, fmt.Sprintf(`"alert_count":%d`, want[0]), fmt.Sprintf(`"group_count":%d`, want[1]))
	}
	s.expect("GET /api/v1/silence-reach?matcher=stuck", 400, "is not a matcher")
	s.expect("GET /api/v1/silence-reach", 400, "some alerts fail")
}

func TestWhatCannotBeSeenIsNotSaidToBeAbsent(t *testing.T) {
	s := newSite(t)
	s.expect("GET /api/v1/groups/stuck", 503, "cannot tell", "still loading")
	s.loaded().engine.Step(offsets.Step{At: dawn.Add(time.Second), Events: []offsets.Event{
		{Kind: offsets.KindSource, State: offsets.Blind, Reason: "connection refused"},
	}})
	s.expect("GET /api/v1/status", 200, `"reason":"lagwatch cannot read`, "connection refused")
	s.expect("GET /api/v1/groups/nobody", 503, "cannot tell", "connection refused")
	s.expect("GET /api/v1/overview?status=firing", 200, `"matched":1`, `"held":1`, `"group":"stuck","status":"blind"`, `"held":true`)
}

func TestWhoMayChangeAnything(t *testing.T) {
	for _, test := range []struct {
		loopback            bool
		token, host, header string
		want                int
	}{
		{true, "t0ken", "localhost:9740", "Sec-Fetch-Site: same-origin", 401},
		{true, "", "localhost:9740", TokenHeader + ": ", 401},
		{true, "t0ken", "localhost:9740", "X-Lagwatch-Signature: a b c", 401},
		{true, "t0ken", "rebound.example:9740", "Authorization: Bearer t0ken", 403},
		{true, "t0ken", "OPS.example:443", "Authorization: Bearer t0ken", 200},
		{true, "", "127.0.0.1:9740", "Sec-Fetch-Site: cross-site", 403},
		{true, "", "127.0.0.1:9740", "Origin: https://evil.example", 403},
		{true, "", "rebound.example:9740", "Sec-Fetch-Site: same-origin", 403},
		{false, "", "127.0.0.1:9740", "Accept: */*", 401},
		{false, "t0ken", "lagwatch.example", "Authorization: Bearer t0ken", 200},
		{false, "t0ken", "lagwatch.example", TokenHeader + ": t0ken", 200},
		{true, "t0ken", "127.0.0.1:9740", "Authorization: Bearer other", 401},
		{true, "", "127.0.0.1:9740", "X-Forwarded-For: 127.0.0.1", 401},
		{true, "", "127.0.0.1:9740", "Forwarded: for=192.0.2.1", 401},
		{true, "", "127.0.0.1:9740", "Origin: http://ops.example", 401},
		{true, "t0ken", "127.0.0.1:9740", "Origin: http://ops.example|" + TokenHeader + ": t0ken", 200},
		{true, "t0ken", "127.0.0.1:9740", "Origin: http://ops|" + TokenHeader + ": t0ken", 403},
		{true, "t0ken", "127.0.0.1:9740", "Origin: http://other|" + pageHeader + ": http://other|" + TokenHeader + ": t0ken", 200},
		{true, "t0ken", "127.0.0.1:9740", "Origin: http://ops.example|Sec-Fetch-Site: cross-site|" + TokenHeader + ": t0ken", 403},
	} {
		s, w := newSite(t), httptest.NewRecorder()
		s.Loopback = test.loopback
		s.Token = test.token
		s.ExternalURL = "http://ops.example/lagwatch"
		r := httptest.NewRequest(http.MethodPost, "http://"+test.host+"/api/v1/silences", strings.NewReader(aSilence))
		for header := range strings.SplitSeq(test.header, "|") {
			name, value, _ := strings.Cut(header, ": ")
			r.Header.Set(name, value)
		}
		s.ServeHTTP(w, r)
		if w.Code != test.want || strings.Contains(w.Body.String(), "t0ken") {
			t.Errorf("%+v: %d %s", test, w.Code, w.Body)
		}
	}
}

func TestAServerOnLoopbackIsNotReadUnderAForeignName(t *testing.T) {
	s := newSite(t)
	s.Loopback = true
	s.ExternalURL = "https://ops.example/lagwatch"
	for host, isServed := range map[string]bool{
		"localhost:9740": true, "[::1]:9740": true, "ops.example": true,
		"rebound.example:9740": false, "localhost.example": false, "ops.example.example": false,
	} {
		for _, path := range []string{"/", "/metrics", "/api/v1/silences"} {
			w := httptest.NewRecorder()
			s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://"+host+path, nil))
			if (w.Code == http.StatusOK) != isServed || (w.Code == http.StatusForbidden) == isServed {
				t.Errorf("%s%s: %d", host, path, w.Code)
			}
		}
	}
}
