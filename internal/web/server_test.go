package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/offsets"
	"lagwatch/rules"
)

const oddName = "a/../b c\"\n<é>%2F"

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

type stillLoop struct {
	engine *engine.Engine
	err    error
}

func (l *stillLoop) Query(_ context.Context, read func(*engine.Engine)) error {
	if l.err == nil {
		read(l.engine)
	}
	return l.err
}

type site struct {
	*stillLoop
	http.Handler
	t *testing.T
}

func newSite(t *testing.T) site {
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Big, expr: lag > 50}, {alert: Later, expr: lag > 50, for: 1h, severity: critical}]"), engine.Catalogue())
	if err != nil {
		t.Fatal(err)
	}
	loop := &stillLoop{engine: engine.New(engine.Config{Cluster: "prod", Rules: ruleSet})}
	outbox := notifiers.NewOutbox(notifiers.NewTerminal(io.Discard, false), nil)
	t.Cleanup(func() { outbox.Close(t.Context()) })
	return site{loop, NewHandler(Config{
		Cluster: "prod", Version: "v1", Loop: loop, Outboxes: map[string]*notifiers.Outbox{"terminal": outbox},
		Source: func() offsets.Stats { return offsets.Stats{Skipped: 3} },
	}), t}
}

func (s site) loaded() site {
	hourAgo := dawn.Add(-time.Hour)
	s.engine.Step(offsets.Step{At: dawn, Events: []offsets.Event{
		{Kind: offsets.KindCommit, Group: oddName, Topic: "t", Offset: 100},
		{Kind: offsets.KindCommit, Group: "stuck", Topic: "t", Offset: 1, TS: hourAgo},
		{Kind: offsets.KindGroup, Group: "stuck", Members: []offsets.Member{{ID: "m", ClientID: "c", Host: "/192.0.2.1", Assigned: map[string][]int32{"t": {0, 1}}}}},
		{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}},
		{Kind: offsets.KindReady},
	}})
	return s
}

// expect checks a route's status, and that its body has the parts in order.
func (s site) expect(request string, status int, parts ...string) string {
	s.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(method, target, nil))
	if w.Code != status || (strings.HasPrefix(target, "/api/") && !json.Valid(w.Body.Bytes())) {
		s.t.Errorf("%s: %d %s", request, w.Code, w.Body)
	}
	rest, found := w.Body.String(), false
	for _, part := range parts {
		if _, rest, found = strings.Cut(rest, part); !found {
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
		`{"at":"2026-01-31T03:00:00Z","groups":[{"cluster":"prod","group":"stuck","status":"firing","severity":"warning","cause":"none","signals":{`,
		`"lag":99,`, `"lag_time":"+Inf"`, `"produce_rate":null`, `"status":"ok","severity":null`)
	s.expect("GET /api/v1/groups/stuck", 200,
		`"members":[{"id":"m","client_id":"c","host":"192.0.2.1"}]`,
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
		`lagwatch_group_lag{cluster="prod",group="a/../b c\"\n<é>%2F"} 0`, `lagwatch_group_lag{cluster="prod",group="stuck"} 99`,
		`lagwatch_group_lag_time_seconds{cluster="prod",group="stuck"} +Inf`,
		`lagwatch_notifications_total{receiver="terminal",result="sent"} 0`, `lagwatch_offsets_skipped_total{cluster="prod"} 3`, `lagwatch_ready{cluster="prod"} 1`)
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
	signals := engine.Catalogue()
	for _, cause := range signals[slices.IndexFunc(signals, func(s rules.Signal) bool { return s.Name == "cause" })].Values {
		if !strings.Contains(page.Body.String(), `<h3 id="`+cause+`">`) {
			t.Errorf("there is no section for %s", cause)
		}
	}
}
