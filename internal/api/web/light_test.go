package web

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
)

func TestAScrapeTakesLittleMemoryForEachGroup(t *testing.T) {
	allocated := func(groups int) uint64 {
		s := newSite(t).crowded(groups)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.ServeHTTP(&httptest.ResponseRecorder{}, httptest.NewRequest(http.MethodGet, "http://localhost/metrics", nil))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if each := (allocated(5001) - allocated(1)) / 5000; each > 220 {
		t.Errorf("%d bytes", each)
	}
}

func TestBriefListsLackOnlyWhatTheyLeaveOut(t *testing.T) {
	s := newFleet(t, 12, true)
	s.Server = s.afresh()
	var groups, briefGroups query.Groups
	var alerts, briefAlerts query.Alerts
	for path, answer := range map[string]any{"groups": &groups, "groups?brief=true": &briefGroups, "alerts": &alerts, "alerts?brief=true": &briefAlerts} {
		must(t, json.Unmarshal([]byte(s.expect("GET /api/v1/"+path, 200)), answer))
	}
	for i, full := range groups.Groups {
		brief := briefGroups.Groups[i]
		if diff := cmp.Diff(full.Show(), brief.Show()); diff != "" || brief.Group != full.Group || len(brief.Signals) > 8 {
			t.Errorf("%+v: %s", brief, diff)
		}
	}
	for i := range alerts.Alerts {
		alerts.Alerts[i].Annotations = map[string]string{}
	}
	if diff := cmp.Diff(alerts.Alerts, briefAlerts.Alerts); diff != "" {
		t.Error(diff)
	}
}

func TestAnswersAreWrittenAsEncodingJSONWouldWriteThem(t *testing.T) {
	signals := view.Signals{
		"lag": {Number: 1e21}, "behind": {Number: 1e-7}, "lost": {Number: math.NaN()}, "lag_time": {Number: math.Inf(1)}, "host": {Text: oddName},
	}
	ofALaterRelease := view.Signals{"lag": {Number: 0.25}, "a new one": {Number: 1}}
	body := query.Groups{At: dawn, Groups: []view.Glance{{Group: oddName + "\u2028", Signals: signals}, {Signals: ofALaterRelease}, {}}}
	var got, want strings.Builder
	must(t, WriteJSON(&got, body))
	must(t, json.NewEncoder(&want).Encode(body))
	if got.String() != want.String() {
		t.Errorf("got  %swant %s", &got, &want)
	}
}
