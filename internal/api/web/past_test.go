package web

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/series"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/query"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/store"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// needIncident lists the routes that have nothing to give on a site whose engine stands still.
var needIncident = []string{
	"/api/v1/incidents/{id}", "/api/v1/incidents/{id}/ack", "/api/v1/groups/{group}/scale", "/api/v1/scale/{group}",
}

// A pastSite is a server over a loop that is being served, with its state and its archive in a folder.
type pastSite struct {
	site
	loop    *pipeline.Loop
	steps   chan offsets.Step
	arrived chan struct{}
	last    time.Time
	stop    func()

	mu      sync.Mutex
	reasons []notifiers.Reason
}

const pastRules = `
rules:
  - {alert: Late, expr: lateness > 1, clear: lateness < 0.2}
  - {alert: VeryLate, expr: lateness > 20, clear: lateness < 0.2, severity: critical}`

func newPastSite(t testing.TB, dir string) *pastSite { return restartedAt(t, dir, sim.Epoch) }

func restartedAt(t testing.TB, dir string, now time.Time) *pastSite {
	ruleSet, err := rules.Parse("test.yaml", []byte(pastRules), measure.Catalogue)
	must(t, err)
	return servedWith(t, dir, now, ruleSet)
}

func servedWith(t testing.TB, dir string, now time.Time, ruleSet []*rules.Rule) *pastSite {
	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	d, err := dispatch.New(store.New(disk, log), state, "", log)
	must(t, err)
	d.KeepPastIn(&dispatch.Archive{
		History:   history.Open(filepath.Join(dir, "history"), history.Limits{Retention: 35 * 24 * time.Hour, Budget: 1 << 30}, log),
		Incidents: timeline.OpenLog(filepath.Join(dir, "incidents"), 90*24*time.Hour, 1<<30, log),
	})
	s := &pastSite{steps: make(chan offsets.Step, 1), arrived: make(chan struct{}), last: now}
	pager := []string{"pager"}
	routing := policy.Routing{Receivers: pager, Routes: []policy.Route{{Receivers: pager, RepeatInterval: 5 * time.Minute}}}
	must(t, d.Configure(routing, map[string]notifiers.Receiver{"pager": {Notifier: s}}, nil))

	overrides := []rulebook.Override{{Labels: map[string]string{"team": "pay"}, Objective: objective.Target{Within: time.Minute, Share: 0.99}}}
	s.loop, err = d.NewLoop(engine.Config{Cluster: "prod", Rules: ruleSet, Overrides: overrides})
	must(t, err)
	clusters := query.NewSet(query.Config{Expected: 1, Dispatcher: d})
	watched := clusters.Watch("prod", s.loop, query.Source{})
	s.site = site{Server: NewServer(Config{Clusters: clusters, Dispatcher: d, Loopback: true, Token: "t0ken"}), watched: watched, t: t}

	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.loop.Serve(ctx, s, func(offsets.Step) error { return nil }) })
	s.stop = sync.OnceFunc(func() {
		cancel()
		serving.Wait()
		must(t, d.Close())
	})
	t.Cleanup(s.stop)
	return s
}

func (s *pastSite) Notify(_ context.Context, _ notifiers.Gate, m notifiers.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reasons = append(s.reasons, m.Reason)
	return nil
}

func (s *pastSite) Arrived() <-chan struct{} { return s.arrived }

func (s *pastSite) Ask([]offsets.Question)    {}
func (*pastSite) Follow(offsets.TopicChooser) {}

func (s *pastSite) Take() offsets.Step {
	select {
	case step := <-s.steps:
		s.last = step.At
		return step
	default:
		return offsets.Step{At: slices.MaxFunc([]time.Time{s.last, sim.Epoch}, time.Time.Compare)}
	}
}

// step returns once the loop has run it and its messages are delivered. Otherwise the story, whose time runs far faster
// than the outbox, could replace a message with the next.
func (s *pastSite) step(step offsets.Step) {
	s.steps <- step
	must(s.t, s.loop.Between(s.t.Context(), func() error { return nil }))
	s.Dispatcher.ExpireSilence("none") // which waits until all is saved, and so is in the outbox
	for len(s.Dispatcher.Waiting()) > 0 {
		runtime.Gosched()
	}
}

// stalledGroup gives a group that has been paged for. Its steps go to whichever site *to is.
func stalledGroup(to **pastSite) *sim.Group {
	g := sim.New("billing", func(step offsets.Step) { (*to).step(step) })
	g.Repeats = true
	g.AddTopic("t", 2, 10, 30)
	g.Scale(1)
	g.Commit(g.Partitions...)
	g.Start()
	g.Run(6 * time.Minute)
	g.Paused = true
	g.Run(2 * time.Minute)
	return g
}

func startAgain(g *sim.Group) {
	g.Emit(g.Membership())
	g.Commit(g.Partitions...)
	g.Start()
}

func (s *pastSite) onlyIncident() (one query.Incident) {
	s.t.Helper()
	var list query.Incidents
	must(s.t, json.Unmarshal([]byte(s.expect("GET /api/v1/incidents?group=billing", 200)), &list))
	if len(list.Incidents) != 1 {
		s.t.Fatalf("the incidents are %+v", list)
	}
	must(s.t, json.Unmarshal([]byte(s.expect("GET /api/v1/incidents/"+list.Incidents[0].ID, 200)), &one))
	return one
}

// kinds leaves out deliveries, which are dated by the real clock.
func kinds(in query.Incident) string {
	var all []string
	for _, e := range in.Timeline {
		if e.Kind != incident.Delivered {
			all = append(all, e.Kind)
		}
	}
	return strings.Join(all, " ")
}

func TestAnIncidentIsRememberedThroughAnAcknowledgementAndARestart(t *testing.T) {
	dir := t.TempDir()
	s := newPastSite(t, dir)
	g := stalledGroup(&s)
	opened := s.onlyIncident()
	if onset := opened.OnsetAt.Sub(sim.Epoch); opened.ClosedAt != nil || opened.Cause != "stalled" || (onset-6*time.Minute).Abs() > 5*time.Second {
		t.Errorf("%+v", opened.Summary)
	}
	ack := "POST /api/v1/incidents/" + opened.ID + "/ack"
	s.expect(ack+` {"author":"on call"}`, 200, `"author":"on call"`)
	s.expect(ack, 200, `"author":"on call"`)
	g.Run(6 * time.Minute)

	s.stop()
	first := s.reasons
	s = restartedAt(t, dir, s.last)
	startAgain(g)
	g.Run(30 * time.Minute)
	g.Restart(0)
	g.Paused = false
	g.Run(30 * time.Minute)
	s.stop()
	want := []notifiers.Reason{notifiers.Opened, notifiers.Escalated, notifiers.Reminder}
	if got := slices.Concat(first, s.reasons); !slices.Equal(got[:3], want) || got[len(got)-1] != notifiers.Closed {
		t.Errorf("the pager was sent %q", got)
	}

	s = restartedAt(t, dir, s.last)
	closed := s.onlyIncident()
	if closed.ID != opened.ID || closed.Resolution != "recovered" || closed.Severity != "critical" || closed.Acknowledged != nil {
		t.Errorf("%+v", closed.Summary)
	}
	story := kinds(closed)
	if !strings.HasPrefix(story, "onset fired page ack fired page page") || !strings.Contains(story, "rebalance") ||
		!strings.HasSuffix(story, "resolved resolved closed page") {
		t.Error(story)
	}
	s.expect("GET /api/v1/incidents/"+opened.ID, 200, "Delivered to pager: first notification", "Delivered to pager: all alerts resolved")
	if lag := closed.Series.Lag; !slices.ContainsFunc(lag, func(v series.Value) bool { return v.Number > 45_000 }) {
		t.Errorf("its chart is %v", lag)
	}
	s.expect(ack, http.StatusConflict, "has closed")
	s.expect("POST /api/v1/incidents/nothing/ack", 404)
	s.expect("GET /api/v1/incidents?from=2026-02-01", 200, `"incidents":[]`)
	s.expect("GET /api/v1/incidents?to=2026-01-31T03:01:00Z", 200, `"incidents":[]`)
	s.expect("GET /api/v1/incidents?owner=team=search", 200, `"incidents":[]`)
	s.expect("GET /api/v1/incidents?from=yesterday", 400, "as in 7d")

	startAgain(g)
	const period = "?from=2026-01-31&to=2026-02-01"
	s.expect("GET /api/v1/report"+period+"&owner=team=pay", 200,
		`"group":"billing"`, `"incidents":1`, `"name":"stalled"`, `"name":"Late"`, `"member_rate":60`, `"measured":true`)
	s.expect("GET /api/v1/series/billing?step=60&from=2026-01-31T02:59:00Z&to=2026-01-31T03:08:00Z", 200,
		`"lag":[null,`, `"behind":[null,`, `"produce_rate":[null,20,20`)
}

func TestAReceiptOutlastsARestart(t *testing.T) {
	dir := t.TempDir()
	s := newPastSite(t, dir)
	g := stalledGroup(&s)
	s.stop()
	s = restartedAt(t, dir, s.last)
	s.expect("GET /api/v1/troubles", 200, `"held":true`, `"receiver":"pager","state":"delivered","at":"20`)
	startAgain(g)
	s.expect("GET /api/v1/overview?search=Stall", 200, `"matched":1`)
}

func TestASilenceIsInTheTimeline(t *testing.T) {
	s := newPastSite(t, t.TempDir())
	g := stalledGroup(&s)
	var billing silence.Matcher
	must(t, billing.UnmarshalText([]byte("group=billing")))
	_, err := s.Dispatcher.AddSilence(silence.Silence{
		ID: "s", Matchers: []silence.Matcher{billing}, StartsAt: sim.Epoch, EndsAt: sim.Epoch.Add(10 * time.Minute),
		Author: "on call", Reason: "mending",
	})
	must(t, err)
	g.Run(3 * time.Minute)
	s.expect("GET /api/v1/incidents/"+s.onlyIncident().ID, 200,
		"on call silenced it until 2026-01-31 03:10 UTC (s): mending", "no longer holds it back")
}

func TestASilenceOfSecondsIsInTheTimelineAtOnce(t *testing.T) {
	s := newPastSite(t, t.TempDir())
	g := stalledGroup(&s)
	g.Run(time.Second)
	billing, _ := silence.ParseMatchers("group=billing")
	start := sim.Epoch.Add(g.Now() + 1500*time.Millisecond)
	_, err := s.Dispatcher.AddSilence(silence.Silence{Matchers: billing, StartsAt: start, EndsAt: start.Add(5 * time.Second), Author: "a", Reason: "r"})
	must(t, err)
	g.Run(10 * time.Second)
	s.expect("GET /api/v1/incidents/"+s.onlyIncident().ID, 200, `03:08:03Z","kind":"silence"`, `03:08:08Z","kind":"silence"`)
}

func TestAnyReplicaAnswersForThePastOfAGroupThatHasMoved(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir()}
	s := newPastSite(t, dirs[0])
	g := stalledGroup(&s)
	s.stop()
	must(t, os.Rename(filepath.Join(dirs[0], "state.db"), filepath.Join(dirs[1], "state.db"))) // as the state follows a shard

	former := newPastSite(t, dirs[0])
	former.step(offsets.Step{At: sim.Epoch.Add(g.Now()), Events: []offsets.Event{{Kind: offsets.KindReady}}})
	s = restartedAt(t, dirs[1], s.last)
	former.Token = "secret"
	s.Token = "another" // each replica may have made its own
	servers := replicate(t, former.site, s.site)
	startAgain(g)
	g.Run(3 * time.Minute)

	id := former.onlyIncident().ID
	ack, err := http.NewRequestWithContext(t.Context(), http.MethodPost, servers[0].URL+"/api/v1/incidents/"+id+"/ack", nil)
	must(t, err)
	ack.Header.Set("Authorization", "Bearer secret")
	resp, err := http.DefaultClient.Do(ack)
	must(t, err)
	must(t, resp.Body.Close())
	s.Dispatcher.Archive().History.Flush(t.Context())
	for _, asked := range []*pastSite{former, s} {
		if story := kinds(asked.onlyIncident()); story != "onset fired page ack" {
			t.Errorf("after %s: %s", resp.Status, story)
		}
		asked.expect("GET /api/v1/series/billing?step=60&from=2026-01-31T03:07:00Z&to=2026-01-31T03:09:00Z", 200, `"produce_rate":[20,20,20]`)
		asked.expect("GET /api/v1/groups/billing/scale", 200, `"members":1`, "stalled")
		asked.expect("GET /api/v1/plan?traffic=5x", 200, `"group":"billing"`)
	}

	servers[1].Close()
	former.expect("GET /api/v1/incidents", 200, `"closed_at":null`, `"missing":["the replica at`)
	former.expect("GET /api/v1/groups/billing/scale", 503)
}

func TestAnIncidentWhoseEndWasLostDoesNotStayOpen(t *testing.T) {
	dir := t.TempDir()
	s := newPastSite(t, dir)
	g := stalledGroup(&s)
	s.stop()
	must(t, os.Remove(filepath.Join(dir, "state.db")))
	s = restartedAt(t, dir, s.last)
	s.expect("GET /api/v1/incidents", 200, `"closed_at":null`)
	s.step(offsets.Step{At: sim.Epoch.Add(g.Now()), Events: []offsets.Event{{Kind: offsets.KindReady}}})
	s.expect("GET /api/v1/incidents", 200, `"resolution":"unknown"`)
}

func TestAnArchiveThatCannotBeWrittenCostsNoPage(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"history", "incidents"} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	s := newPastSite(t, dir)
	stalledGroup(&s)
	s.expect("GET /api/v1/incidents", 200, `"group":"billing"`, `"missing":[`)
	s.expect("GET /api/v1/status", 200, `"store_error":""`, `"history_error":"cannot write`)
	s.expect("GET /metrics", 200, "lagwatch_history_failing 1")
	s.stop()
	if len(s.reasons) != 1 {
		t.Errorf("the pager was sent %q", s.reasons)
	}
}

func TestTheRoutesOfThePastAreAsDescribed(t *testing.T) {
	_, compiler := openAPI(t)
	s := newPastSite(t, t.TempDir())
	g := stalledGroup(&s)
	g.Paused = false
	g.Run(10 * time.Minute)
	g.Paused = true
	g.Run(2 * time.Minute)
	var list query.Incidents
	must(t, json.Unmarshal([]byte(s.expect("GET /api/v1/incidents", 200)), &list))

	others := []string{"/api/v1/incidents", "/api/v1/incident-pages", "/api/v1/incident-parts", "/api/v1/objectives", "/api/v1/report", "/api/v1/plan", "/api/v1/series/{group}"}
	for _, path := range slices.Concat(needIncident, others) {
		method := "GET"
		if strings.HasSuffix(path, "/ack") {
			method = "POST"
		}
		operation := "openapi#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + strings.ToLower(method)
		schema, err := compiler.Compile(operation + "/responses/200/content/application~1json/schema")
		must(t, err)
		target := strings.NewReplacer("{group}", "billing", "{id}", list.Incidents[0].ID).Replace(path)
		body, _ := jsonschema.UnmarshalJSON(strings.NewReader(s.expect(method+" "+target+"?from=2026-01-31&to=2026-02-01", 200)))
		if err := schema.Validate(body); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestACleanRestartLosesNoneOfAnIncidentsChart(t *testing.T) {
	dir := t.TempDir()
	s := newPastSite(t, dir)
	g := stalledGroup(&s)
	g.Run(time.Minute + 30*time.Second)
	s.stop()
	s = restartedAt(t, dir, s.last)

	chart := s.onlyIncident().Series
	end := chart.From.Add(time.Duration(float64(len(chart.Lag))*chart.StepSeconds) * time.Second)
	if end.Before(s.last) {
		t.Errorf("lagwatch stopped at %v, and the chart ends at %v", s.last, end)
	}
	s.expect("GET /api/v1/series/billing?step=60&from=2026-01-31T03:09:00Z&to=2026-01-31T03:09:00Z", 200, `"produce_rate":[20]`)
}
