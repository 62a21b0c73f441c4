package web

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/offsets"
)

func (s site) crowded(groups int) site {
	events := []offsets.Event{{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}}}
	for i := range groups {
		events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: fmt.Sprintf("app-%05d", i), Topic: "t", Offset: 99})
	}
	s.loaded().engine.Step(offsets.Step{At: dawn.Add(time.Second), Events: events})
	return s
}

func TestTheOverviewIsOnePageOfTenThousandGroups(t *testing.T) {
	s := newSite(t).crowded(10_000)
	body := s.expect("GET /api/v1/overview", 200, `"matched":10002`, `null,10099]`, `"group":"stuck"`)
	if strings.Count(body, `"group":`) != query.PageSize {
		t.Errorf("%d groups", strings.Count(body, `"group":`))
	}
	s.expect("GET /api/v1/overview?search=APP-001&page=1", 200, `"matched":100`, `null,100]`, `"group":"app-00150"`)
	s.expect("GET /api/v1/overview?search=APP-001&page=999999", 200, `"page":1`, `"group":"app-00150"`)
	s.expect("GET /api/v1/overview?status=firing", 200, `"matched":1,`, `"firing":1,"ok":10001`)
	s.expect("GET /api/v1/overview?owner=team=payments", 200, `"matched":0`, `"groups":[]`)
}

func TestTryingAnExpression(t *testing.T) {
	s := newSite(t).loaded()
	s.expect("GET /api/v1/try?expr=lag>50", 200, `"true":1,"false":1`, `"group":"stuck"`, `"value":"99"`)
	s.expect("GET /api/v1/try?expr=lagg>50", 400, `\"lag\"`)
	s.expect("GET /api/v1/try?expr=lag>50&scope=broker", 400, "scope must be")
}

func TestAGroupIsFoundByTheQueryToo(t *testing.T) {
	newSite(t).loaded().expect("GET /api/v1/history/?group=stuck", 200, `"rule":"Big"`, `"to":null`)
}

func TestEveryGroupIsOnJustOnePage(t *testing.T) {
	const groups = 2500
	random := rand.New(rand.NewPCG(1, 2))
	sites := []site{newSite(t).withGroups(0, 0), newSite(t).withGroups(0, 0)}
	var want []string
	for i := range groups {
		want = append(want, fmt.Sprintf("app-%04d", i))
	}
	for _, i := range random.Perm(groups) {
		commit := offsets.Event{Kind: offsets.KindCommit, Group: want[i], Topic: "t", Offset: 100}
		if i < 120 { // these fire, and the one with the most lag comes first
			commit.Offset = int64(i / 3)
		}
		sites[min(1, random.IntN(10))].engine.Step(offsets.Step{At: dawn.Add(time.Second), Events: []offsets.Event{commit}})
	}
	replicate(t, sites...)

	for _, page := range []int{0, 1, 2, 3, 24, 49} {
		var overview query.Overview
		must(t, json.Unmarshal([]byte(sites[0].expect(fmt.Sprint("GET /api/v1/overview?page=", page), 200)), &overview))
		var got []string
		for _, row := range overview.Groups {
			got = append(got, row.Group)
			if len(row.Signals) < 20 || math.IsNaN(row.Series.Lag[len(row.Series.Lag)-1].Number) {
				t.Errorf("%s lacks its signals or its chart", row.Group)
			}
		}
		if !slices.Equal(got, want[page*query.PageSize:][:query.PageSize]) {
			t.Errorf("page %d has %v", page, got)
		}
	}
}

// timeRequests leaves the pause that a dashboard would, and so does not count the wait that keeps reads to their share.
func timeRequests(b *testing.B, s site, path string) {
	b.Run(strings.TrimPrefix(path, "/api/v1/"), func(b *testing.B) {
		s.longestQuery = 0
		for b.Loop() {
			s.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
			b.StopTimer()
			time.Sleep(time.Second)
			b.StartTimer()
		}
		b.ReportMetric(s.longestQuery.Seconds()*1000, "longest-read-ms")
	})
}

// BenchmarkOverview asks for pages of 100,000 groups that each have an hour of charts.
func BenchmarkOverview(b *testing.B) {
	s := newSite(b).crowded(100_000)
	for at := dawn; at.Before(dawn.Add(time.Hour)); at = at.Add(20 * time.Second) {
		polled := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}}
		for _, after := range []time.Duration{2 * time.Second, 11 * time.Second, 20 * time.Second} {
			s.engine.Step(offsets.Step{At: at.Add(after), Events: []offsets.Event{polled}})
		}
	}
	for _, query := range []string{"", "?page=100", "?search=app-1", "?status=ok"} {
		timeRequests(b, s, "/api/v1/overview"+query)
	}
}

// BenchmarkReplicas asks one of three replicas for the groups of all, which are 10,000.
func BenchmarkReplicas(b *testing.B) {
	sites := []site{newSite(b).withGroups(0, 6666), newSite(b).withGroups(1, 6666), newSite(b).withGroups(6666, 13_334)}
	replicate(b, sites...)
	for _, path := range []string{"overview", "overview?page=199", "groups"} {
		timeRequests(b, sites[0], "/api/v1/"+path)
	}
}
