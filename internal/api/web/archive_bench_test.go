package web

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/incident"
)

// A madeUpPast is what some incidents leave in the archive.
type madeUpPast struct {
	incident.Notes
	random *rand.Rand
	first  incident.Summary // the oldest that is no storm
}

// addIncident gives it a summary for its opening, its page and its end, and a timeline.
func (p *madeUpPast) addIncident(group, storm string, opened time.Time) (id string) {
	pick := func(names ...string) string { return names[p.random.IntN(len(names))] }
	rule := pick("ConsumerFallingBehind", "ConsumerStalled", "ConsumerGone")
	closed := opened.Add(10*time.Minute + time.Duration(p.random.Int64N(int64(20*time.Minute))))
	s := incident.Summary{
		ID: fmt.Sprintf("%s-%08x", opened.Format("20060102-150405"), p.random.Uint32()), Cluster: "prod", Group: group, Storm: storm,
		Labels: map[string]string{"team": fmt.Sprint("team-", p.random.IntN(40))}, OnsetAt: opened.Add(-time.Minute), OpenedAt: opened, UpdatedAt: opened,
		Severity: pick("warning", "critical"), Summary: group + " is falling behind", Cause: pick("slow_consumer", "no_members", "traffic_surge"),
		Rules: map[string]int{rule: 1}, Firings: map[string][]incident.Firing{rule: {{From: opened}}},
	}
	p.Summaries = append(p.Summaries, s)
	s.Pages = 1
	s.UpdatedAt = opened.Add(5 * time.Second)
	p.Summaries = append(p.Summaries, s)
	s.Firings = map[string][]incident.Firing{rule: {{From: opened, To: closed, Pages: 1}}}
	s.ClosedAt, s.UpdatedAt, s.Resolution = &closed, closed, "recovered"
	p.Summaries = append(p.Summaries, s)
	if p.first.ID == "" && !s.IsStorm() {
		p.first = s
	}
	for i, kind := range []string{incident.Onset, incident.Fired, incident.Paged, incident.Delivered, incident.Resolved, incident.Closed} {
		at := opened.Add(closed.Sub(opened) / 5 * time.Duration(i))
		entry := incident.Entry{At: at, Kind: kind, Text: rule + " has a line in the timeline, which says what happened to " + group + "."}
		p.Notes.Notes = append(p.Notes.Notes, incident.Note{ID: s.ID, Cluster: "prod", Key: group, Decided: at, Entry: entry})
	}
	return s.ID
}

// fillArchive spreads incidents of 10,000 groups over five weeks, or puts them into the storms of yesterday.
func fillArchive(b *testing.B, log *timeline.Log, count int, isStormy bool) (first incident.Summary) {
	const groups = 10_000
	p := madeUpPast{random: rand.New(rand.NewPCG(1, 2))}
	today := time.Now().UTC().Truncate(24 * time.Hour)
	storm := ""
	for i := range count {
		opened := today.Add(-time.Hour - 35*24*time.Hour/time.Duration(count)*time.Duration(count-i))
		if isStormy {
			opened = today.Add(time.Duration(2*(i/groups)-23) * time.Hour)
			if i%groups == 0 {
				storm = p.addIncident(alerting.StormPrefix+"all", "", opened)
			}
			opened = opened.Add(time.Duration(p.random.Int64N(int64(time.Minute))))
		}
		service := []string{"billing", "search-indexer", "fraud.scoring.v2", "etl"}[i%4]
		p.addIncident(fmt.Sprintf("%s-%d", service, i%groups), storm, opened)
	}
	slices.SortStableFunc(p.Summaries, func(a, b incident.Summary) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	for some := range slices.Chunk(p.Summaries, groups) {
		log.Add(incident.Notes{Summaries: some})
		log.Flush(b.Context())
	}
	for some := range slices.Chunk(p.Notes.Notes, groups) {
		log.Add(incident.Notes{Notes: some})
		log.Flush(b.Context())
	}
	return p.first
}

func BenchmarkArchive(b *testing.B) {
	for _, count := range []int{10, 10_000, 89_000} {
		for _, shape := range []string{"weeks", "storms"} {
			b.Run(fmt.Sprint(count, "/", shape), func(b *testing.B) {
				s := newPastSite(b, b.TempDir())
				first := fillArchive(b, s.Dispatcher.Archive().Incidents, count, shape == "storms")
				askArchive(b, s, first)
			})
		}
	}
}

func askArchive(b *testing.B, s *pastSite, first incident.Summary) {
	questions := [][2]string{
		{"list", "incidents"},
		{"page", "incident-pages"},
		{"later", "incident-pages?page=150"},
		{"dates", "incident-pages?to=" + first.OpenedAt.Add(5*time.Hour).Format(time.RFC3339)},
		{"search", "incident-pages?search=Indexer-77"},
		{"cause", "incident-pages?search=no+members"},
		{"team", "incident-pages?team=team-7"},
		{"group", "incident-pages?group=" + first.Group},
		{"timeline", "incidents/" + first.ID},
		{"report", "report"},
		{"series", "series/" + first.Group + "?from=30d"},
	}
	if first.Storm != "" {
		questions = append(questions, [2]string{"storm", "incidents/" + first.Storm})
	}
	for _, q := range questions {
		b.Run(q[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				w := httptest.NewRecorder()
				s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/"+q[1], nil))
				if w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
