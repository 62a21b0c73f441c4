package web

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/api/query"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/incident"
	"lagwatch/offsets"
	"lagwatch/rules"
)

const rulesOfEveryScope = `
rules:
  - {alert: OnGroup, expr: lag > 50, severity: critical, labels: {tier: gold}}
  - {alert: OnTopic, scope: topic, match: {group: a|b}, expr: lag > 50}
  - {alert: OnPartition, scope: partition, match: {topic: u}, expr: lag > 50}
  - {alert: Noted, expr: lag > 50, severity: info}`

// A silence is previewed and added while all is well. Then every rule fires wherever it can.
func TestAPreviewIsAPromise(t *testing.T) {
	ruleSet, err := rules.Parse("test.yaml", []byte(rulesOfEveryScope), measure.Catalogue)
	must(t, err)
	pool := []string{
		"group=a", "group=~b|c", "group!=b", "topic=t", "topic=u", "topic!=u", "partition=1", "partition=7", "tier=gold", "tier!=gold",
		"alertname=OnTopic", "alertname!=Noted", "severity=critical", "severity!=info", "cluster=prod",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 150 {
		matchers := []string{"cluster=prod", pool[random.IntN(len(pool))], pool[random.IntN(len(pool))]}
		s := newSite(t)
		s.engine = engine.New(engine.Config{Cluster: "prod", Rules: ruleSet})
		endAt := func(end int64) []offsets.Event {
			ends := []offsets.Watermark{{End: end, Stable: end}, {Partition: 1, End: end, Stable: end}}
			return []offsets.Event{{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: ends}, {Kind: offsets.KindWatermarks, Topic: "u", Watermarks: ends}}
		}
		events := append(endAt(0), offsets.Event{Kind: offsets.KindReady})
		for _, read := range [][2]string{{"a", "t"}, {"a", "u"}, {"b", "t"}, {"c", "u"}} {
			for partition := range int32(2) {
				events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: read[0], Topic: read[1], Partition: partition})
			}
		}
		s.engine.Step(offsets.Step{At: dawn, Events: events})
		var promised query.Reach
		must(t, json.Unmarshal([]byte(s.expect("GET /api/v1/silence-reach?"+url.Values{"matcher": matchers}.Encode(), 200)), &promised))
		list, _ := json.Marshal(matchers)
		s.expect(fmt.Sprintf(`POST /api/v1/silences {"matchers":%s,"for":"1h","author":"a","reason":"r"}`, list), 200)

		s.engine.Step(offsets.Step{At: dawn.Add(time.Second), Events: endAt(100)})
		s.Clusters.Unwatch(s.watched) // with its snapshots
		s.Clusters.Watch("prod", s.stillLoop, query.Source{})
		var fired query.Alerts
		must(t, json.Unmarshal([]byte(s.expect("GET /api/v1/alerts", 200)), &fired))
		muted, pages := map[string]bool{}, map[string]bool{}
		for _, a := range fired.Alerts {
			group := a.Labels["group"]
			muted[group] = muted[group] || len(a.SilencedBy) > 0
			pages[group] = pages[group] || (len(a.SilencedBy) == 0 && a.Labels["severity"] != "info")
		}
		for _, group := range []string{"a", "b", "c"} {
			isCovered, isPartly := slices.Contains(promised.Covered.First, group), slices.Contains(promised.Partly.First, group)
			if len(muted) != 3 || isCovered != (muted[group] && !pages[group]) || isPartly != (muted[group] && pages[group]) {
				t.Errorf("%q promises %+v, but of %s some is muted: %t, and some pages: %t", matchers, promised.Says, group, muted[group], pages[group])
			}
		}
	}
}

func TestEachOfMoreIncidentsThanAListHoldsCanBeReached(t *testing.T) {
	const count = 2*timeline.MaxListed + 500
	s := newPastSite(t, t.TempDir())
	for part := range count / 500 {
		var notes incident.Notes
		for i := 500 * part; i < 500*(part+1); i++ {
			at := dawn.Add(time.Duration(i) * time.Minute)
			notes.Summaries = append(notes.Summaries, incident.Summary{
				ID: fmt.Sprint(i), Cluster: "prod", Group: fmt.Sprintf("app-%05d", i), OpenedAt: at, ClosedAt: &at, UpdatedAt: at, Resolution: "recovered",
			})
		}
		s.Dispatcher.Archive().Incidents.Add(notes)
		s.Dispatcher.Archive().Incidents.Flush(t.Context())
	}
	s.expect("GET /api/v1/incident-pages?search=APP-00007", 200, `"position":"1 incident"`, `"group":"app-00007"`)

	page := query.IncidentPage{Older: time.Now()}
	for hops := 0; !page.Older.IsZero() && hops < 3; hops++ {
		body := s.expect("GET /api/v1/incident-pages?page=999&to="+page.Older.UTC().Format(time.RFC3339), 200)
		page = query.IncidentPage{}
		must(t, json.Unmarshal([]byte(body), &page))
	}
	if last := page.Rows[len(page.Rows)-1]; last.Group != "app-00000" || !page.Older.IsZero() {
		t.Errorf("the last page ends with %s, and goes on at %v", last.Group, page.Older)
	}
}
