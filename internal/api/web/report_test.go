package web

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/internal/api/query"
	"lagwatch/notifiers/incident"
)

func TestAReportChargesARuleWithItsOwnTimeAndMessages(t *testing.T) {
	s := newPastSite(t, t.TempDir())
	g := stalledGroup(&s)
	g.Run(20 * time.Minute)
	g.Paused = false
	g.Run(20 * time.Minute)
	in := s.onlyIncident()
	fired, resolved := map[string]time.Time{}, map[string]time.Time{}
	for _, e := range in.Timeline {
		rule, _, _ := strings.Cut(e.Text, " ")
		switch e.Kind {
		case incident.Fired:
			fired[rule] = e.At
		case incident.Resolved:
			resolved[rule] = e.At
		}
	}
	until := func(to time.Time) map[string]query.Count {
		var r query.Report
		must(t, json.Unmarshal([]byte(s.expect("GET /api/v1/report?from=2026-01-31&to="+to.Format(time.RFC3339), 200)), &r))
		counts := map[string]query.Count{}
		for _, c := range r.Rules {
			counts[c.Name] = c
		}
		return counts
	}

	all := until(sim.Epoch.Add(time.Hour))
	for rule, at := range fired {
		if want := resolved[rule].Sub(at).Seconds(); math.Abs(all[rule].Seconds-want) > 0.01 || want <= 0 {
			t.Errorf("%s fired for %v s, and is charged %+v", rule, want, all[rule])
		}
	}
	if late, very := all["Late"].Pages, all["VeryLate"].Pages; late != in.Pages || very >= late || very < 2 {
		t.Errorf("of %d messages: %+v", in.Pages, all)
	}
	if early := until(fired["Late"].Add(time.Minute)); len(early) != 1 || math.Abs(early["Late"].Seconds-60) > 1 {
		t.Errorf("in its first minute: %+v", early)
	}
}
