package web

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/api/query"
	"lagwatch/offsets"
	builtin "lagwatch/rules.d"
)

var program = flag.String("program", "", "a build of lagwatch, whose commands BenchmarkQuestions then times too")

// In these, GROUP and INCIDENT stand for one that exists.
var (
	liveRoutes = strings.Fields(`status groups groups?brief=true groups?team=pay groups?unowned=true groups/GROUP history/GROUP explain/GROUP scale/GROUP
		overview?troubles=worst overview?troubles=all overview?page=100 overview?search=enrich overview?status=ok overview?team=pay&troubles=worst
		alerts alerts?brief=true troubles troubles?limit=0 troubles?group=GROUP incidents/INCIDENT?brief=true incident-pages
		silences silence-reach?matcher=group=GROUP silence-reach?matcher=team=pay silence-reach?matcher=cluster=prod
		rules try?expr=lag>100 try?expr=lag>100&scope=partition plan?traffic=5 objectives objectives?group=GROUP report
		acceptances teams receivers replicas fleet exports`)
	liveCommands = []string{
		"status", "status --output json", "status --team pay", "status --unowned", "status GROUP", "explain GROUP", "plan --traffic 5x",
		"teams", "silence list", "silence add group=GROUP --for 1h --reason test --author me --api-token t0ken",
	}
)

// BenchmarkQuestions asks all that a person or a page of the dashboard can ask about live state.
func BenchmarkQuestions(b *testing.B) {
	for _, groups := range []int{10, 10_000, 100_000} {
		for _, state := range []string{"calm", "firing"} {
			b.Run(fmt.Sprint(groups, "-", state), func(b *testing.B) { newFleet(b, groups, state == "firing").timeQuestions(b) })
		}
	}
}

func (s site) timeQuestions(b *testing.B) {
	group, incident := s.engine.Cluster.Listed[0].Name, "20260131-030000-00000000"
	if open := s.Dispatcher.OpenIncidents(); len(open) > 0 {
		incident = open[0].ID
	}
	fillIn := strings.NewReplacer("GROUP", group, "INCIDENT", incident).Replace
	s.time(b, "metrics", func(fresh *Server) { get(b, fresh, "/metrics") })
	for _, route := range liveRoutes {
		s.time(b, strings.ReplaceAll(route, "/", ":"), func(fresh *Server) { get(b, fresh, query.Prefix+fillIn(route)) })
	}
	if *program == "" {
		return
	}
	for _, command := range liveCommands {
		s.time(b, "lagwatch "+command, func(fresh *Server) {
			server := httptest.NewServer(fresh)
			defer server.Close()
			must(b, exec.CommandContext(b.Context(), *program, strings.Fields(fillIn(command)+" --server "+server.URL)...).Run())
		})
	}
}

// time gives each run a new server, which has kept nothing from the run before. The CPU time includes a command's own.
func (s site) time(b *testing.B, name string, ask func(fresh *Server)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		s.longestQuery = 0
		runtime.GC()
		before := cpuTime()
		for b.Loop() {
			ask(s.afresh())
		}
		b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		b.ReportMetric(s.longestQuery.Seconds()*1000, "longest-read-ms")
	})
}

func (s site) afresh() *Server {
	config := s.Config
	config.Clusters = query.NewSet(s.Clusters.Config)
	config.Clusters.RecordReload(nil, nil)
	config.Clusters.Watch("prod", s.stillLoop, query.Source{})
	return NewServer(config)
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// get drops the body. It labels its part of a profile with the path.
func get(t testing.TB, server *Server, path string) {
	w, r := &httptest.ResponseRecorder{}, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil)
	r.Header.Set("Accept-Encoding", "gzip")
	pprof.SetGoroutineLabels(pprof.WithLabels(t.Context(), pprof.Labels("path", path)))
	defer pprof.SetGoroutineLabels(t.Context())
	server.ServeHTTP(w, r)
	mayRefuse := strings.Contains(path, "/scale/") || strings.Contains(path, "/incidents/")
	if w.Code != http.StatusOK && !mayRefuse {
		t.Errorf("%s: %d", path, w.Code)
	}
}

// newFleet runs some uneven groups under the built-in rules, up to the present. They have about ten partitions each.
func newFleet(t testing.TB, groups int, stalls bool) site {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	must(t, err)
	teams := []string{"pay", "search", "logistics", "ads", "nobody"}
	var overrides []rulebook.Override
	for _, team := range teams[:4] {
		overrides = append(overrides, rulebook.Override{Group: regexp.MustCompile("^" + team), Labels: map[string]string{"team": team}})
	}
	overrides[0].Objective = objective.Target{Within: time.Minute, Share: 0.99}
	d := newDispatcher(t)
	loop, err := d.NewLoop(engine.Config{Cluster: "prod", Rules: ruleSet, Overrides: overrides})
	must(t, err)

	random := rand.New(rand.NewPCG(1, 2))
	rates := map[string][]int64{} // of each topic's partitions, in records a second
	var topics []string
	for i := range 3 + groups/20 {
		topic := fmt.Sprintf("%s.events.v%d", teams[i%len(teams)], i)
		topics = append(topics, topic)
		for range 2 + random.IntN(7) {
			rates[topic] = append(rates[topic], 5+random.Int64N(400))
		}
	}
	joins := []offsets.Event{{Kind: offsets.KindReady}}
	var commits []offsets.Event
	for i := range groups {
		job := []string{"etl", "enrich", "fraud-scoring-stream", "connect-s3-sink-eu-west-1"}[random.IntN(4)]
		join := offsets.Event{Kind: offsets.KindGroup, Group: fmt.Sprintf("%s-%s-%x", teams[i%len(teams)], job, random.Uint32())}
		for m := range 1 + random.IntN(4) {
			client, host := fmt.Sprint(job, "-", m), fmt.Sprintf("/10.0.%d.%d", random.IntN(8), random.IntN(250))
			join.Members = append(join.Members, offsets.Member{ID: fmt.Sprint(client, "-", random.Uint64()), ClientID: client, Host: host, MaxPollIntervalMS: 300_000})
		}
		for _, topic := range topics[random.IntN(len(topics)-2):][:1+random.IntN(3)] {
			for p := range int32(len(rates[topic])) {
				join.Members[int(p)%len(join.Members)].Assign(topic, p)
				commits = append(commits, offsets.Event{Kind: offsets.KindCommit, Group: join.Group, Topic: topic, Partition: p})
			}
		}
		joins = append(joins, join)
	}

	const healthyFor, stalledFor, commitEvery, pollEvery = 80, 100, 10, 2 // seconds
	lasts := int64(healthyFor)
	if stalls {
		lasts += stalledFor
	}
	start := time.Now().UTC().Truncate(time.Second).Add(-time.Duration(lasts) * time.Second)
	loop.Step(offsets.Step{At: start, Events: joins})
	for second := int64(0); second <= lasts; second += pollEvery {
		step := offsets.Step{At: start.Add(time.Duration(second) * time.Second)}
		for _, topic := range topics {
			var ends []int64
			for _, rate := range rates[topic] {
				ends = append(ends, rate*(second+1))
			}
			step.Events = append(step.Events, watermarks(topic, ends...))
		}
		if second <= healthyFor && second%commitEvery == 0 {
			for i, c := range commits {
				commits[i].Offset = rates[c.Topic][c.Partition]*second + 1
			}
			step.Events = slices.Concat(step.Events, commits)
		}
		loop.Step(step)
	}
	if firing := loop.Engine().Stats().Firing; (firing >= groups) != stalls {
		t.Fatalf("the engine has %+v", loop.Engine().Stats())
	}
	for d.Receivers()["terminal"].Waiting > 0 {
		time.Sleep(10 * time.Millisecond)
	}

	clusters := query.NewSet(query.Config{Expected: 1, Dispatcher: d})
	server := NewServer(Config{Clusters: clusters, Dispatcher: d, Token: "t0ken"})
	return site{stillLoop: &stillLoop{engine: loop.Engine()}, Server: server, t: t}
}
