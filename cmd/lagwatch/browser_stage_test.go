package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/query"
	"lagwatch/internal/api/web"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/store"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
	builtin "lagwatch/rules.d"
)

// A stage is a lagwatch with the built-in rules, whose clusters are simulated. Their time passes only in run,
// so all screens can be asked about one moment. The team payments owns the groups named pay-*, and search those named search-*.
type stage struct {
	t *testing.T
	*web.Server
	url    string
	now    time.Time
	feeds  map[string]*feed
	groups []*sim.Group

	// answerInstead stands for what is between the browser and lagwatch. It reports whether it has answered.
	answerInstead atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// A feed gives one cluster's loop the events of all its groups, a second at a time.
type feed struct {
	loop   *pipeline.Loop
	events []offsets.Event
	steps  chan offsets.Step
	last   time.Time
}

func (*feed) Arrived() <-chan struct{}    { return nil }
func (*feed) Ask([]offsets.Question)      {}
func (*feed) Follow(offsets.TopicChooser) {}

func (f *feed) Take() offsets.Step {
	select {
	case step := <-f.steps:
		f.last = step.At
		return step
	default:
		return offsets.Step{At: f.last}
	}
}

// A replying receiver gives every message the same answer.
type replying struct{ err error }

func (r replying) Notify(context.Context, notifiers.Gate, notifiers.Message) error { return r.err }

// newStage begins its story some time ago.
func newStage(t *testing.T, ago time.Duration, clusters ...string) *stage {
	log, dir := slog.New(slog.DiscardHandler), t.TempDir()
	d, err := dispatch.New(store.New(nil, log), nil, "", log)
	must(t, err)
	d.KeepPastIn(&dispatch.Archive{
		History:   history.Open(filepath.Join(dir, "history"), history.Limits{Retention: 35 * 24 * time.Hour, Budget: 1 << 30}, log),
		Incidents: timeline.OpenLog(filepath.Join(dir, "incidents"), 90*24*time.Hour, 1<<30, log),
	})
	set := query.NewSet(query.Config{Expected: len(clusters), Dispatcher: d})
	set.RecordReload(nil, nil)
	s := &stage{t: t, now: time.Now().Add(-ago).Truncate(2 * time.Second), feeds: map[string]*feed{}}
	s.Server = web.NewServer(web.Config{Clusters: set, Dispatcher: d, Loopback: true, Token: siteToken})
	s.sendTo(map[string]error{"pager": nil})

	ruleSet, err := builtin.Rules(measure.Catalogue)
	must(t, err)
	overrides := []rulebook.Override{
		{Group: regexp.MustCompile("^pay-"), Labels: map[string]string{"team": "payments"}, Objective: objective.Target{Within: time.Minute, Share: 0.9999}},
		{Group: regexp.MustCompile("^search-"), Labels: map[string]string{"team": "search"}},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	for _, name := range clusters {
		f := &feed{steps: make(chan offsets.Step, 1), last: s.now}
		f.loop, err = d.NewLoop(engine.Config{Cluster: name, Rules: ruleSet, Overrides: overrides})
		must(t, err)
		set.Watch(name, f.loop, query.Source{})
		s.feeds[name] = f
		serving.Go(func() { _ = f.loop.Serve(ctx, f, func(offsets.Step) error { return nil }) })
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if instead := s.answerInstead.Load(); instead == nil || !(*instead)(w, r) {
			s.ServeHTTP(w, r)
		}
	}))
	s.url = server.URL
	t.Cleanup(func() {
		server.Close()
		cancel()
		serving.Wait()
		must(t, d.Close())
	})
	return s
}

// sendTo routes every alert to some receivers, each with its answer.
func (s *stage) sendTo(answers map[string]error) {
	var names []string
	receivers := map[string]notifiers.Receiver{}
	for name, err := range answers {
		names = append(names, name)
		receivers[name] = notifiers.Receiver{Notifier: replying{err}}
	}
	must(s.t, s.Dispatcher.Configure(policy.Routing{Receivers: names, Routes: []policy.Route{{Receivers: names}}}, receivers, nil))
}

// add starts a healthy group of two members, with a topic of its own. Each of its four partitions gets 10 records a second.
func (s *stage) add(cluster, name, topic string) *sim.Group {
	f := s.feeds[cluster]
	g := sim.New(name, func(step offsets.Step) { f.events = append(f.events, step.Events...) })
	g.Repeats = true
	g.ClientPrefix = strings.ToUpper(topic) + "-"
	g.AddTopic(topic, 4, 10, 30)
	g.Scale(2)
	g.Commit(g.Partitions...)
	g.Start()
	s.groups = append(s.groups, g)
	return g
}

// run returns once all that can be delivered has been, since the story's time runs far faster than the outboxes.
func (s *stage) run(d time.Duration) {
	for range d / time.Second {
		s.now = s.now.Add(time.Second)
		for _, g := range s.groups {
			g.Run(time.Second)
		}
		for _, f := range s.feeds {
			f.steps <- offsets.Step{At: s.now, Events: f.events}
			f.events = nil
			must(s.t, f.loop.Between(s.t.Context(), func() error { return nil }))
		}
		s.Dispatcher.ExpireSilence("none") // which waits until all is saved, and so is in the outbox
		for s.Dispatcher.Receivers()["pager"].Waiting > 0 {
			runtime.Gosched()
		}
	}
	s.Dispatcher.Archive().History.Flush(s.t.Context())
}

// stall stops some groups half a minute apart, so that they are no storm, and waits until all have been paged for.
func (s *stage) stall(groups ...*sim.Group) {
	for _, g := range groups {
		g.Paused = true
		s.run(30 * time.Second)
	}
	s.run(2 * time.Minute)
}

// A fault is one thing that a screen could get wrong.
type fault struct {
	name  string
	check func(browser)
}

// lookFor gives each fault a test of its own, in one browser that is signed in.
func (s *stage) lookFor(faults ...fault) {
	b := newBrowser(s.t)
	b.open(s.url + "/#token=" + siteToken)
	for _, f := range faults {
		s.t.Run(f.name, func(t *testing.T) {
			own := browser{t, b.ctx}
			defer s.answerInstead.Store(nil)
			defer own.leave()
			f.check(own)
		})
	}
}

// refuse answers the requests with some method by an error.
func (s *stage) refuse(method string, status int, body string) {
	s.answerInstead.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == method {
			http.Error(w, body, status)
		}
		return r.Method == method
	}))
}
