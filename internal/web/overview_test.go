package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/cluster"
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
	if strings.Count(body, `"group":`) != cluster.OverviewPageSize {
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

func BenchmarkOverview(b *testing.B) {
	s := newSite(b).crowded(10_000)
	for b.Loop() {
		s.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/v1/overview", nil))
	}
}
