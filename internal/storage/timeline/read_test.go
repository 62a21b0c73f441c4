package timeline

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers/incident"
)

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

func newLog(t *testing.T) *Log {
	log := OpenLog(t.TempDir(), time.Hour, 1<<30, slog.New(slog.DiscardHandler))
	t.Cleanup(log.Close)
	return log
}

// randomSummaries gives two of each incident, with names that JSON escapes, and labels that are named like its keys.
func randomSummaries(count int) (all []incident.Summary) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	for i := range count {
		at := dawn.Add(time.Duration(random.IntN(5000)) * time.Minute)
		s := incident.Summary{
			ID: fmt.Sprintf("%s-%d", at.Format("20060102-150405"), i), Cluster: "prod", OpenedAt: at, UpdatedAt: at, Cause: "no_members",
			Group:  pick("Billing", `a"<b>{`, "ÜBER", "pay", alerting.StormPrefix+"all"),
			Labels: map[string]string{"team": pick("pay", "r&d"), "opened_at": "2000-01-01T00:00:00Z", "closed_at": "x"},
		}
		if i%9 > 0 {
			s.Labels = map[string]string{"team": s.Labels["team"]}
		}
		all = append(all, s)
		s.UpdatedAt = at.Add(time.Duration(random.IntN(2000)) * time.Minute)
		s.Cause = pick("no_members", "slow_consumer")
		s.Storm = pick("", "", "s1")
		s.Origin = pick("", "broker 1")
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b incident.Summary) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	return all
}

func TestAListHasWhatDecodingEveryLineWouldFind(t *testing.T) {
	for count, filters := range map[int][]Filter{
		MaxListed + 3*cutEvery: {{}, {Search: "slow consumer", HasOtherLogs: true}},
		300: {
			{Group: `a"<b>{`}, {Group: "pay"}, {Owner: "team=r&d"}, {Owner: "tier="}, {Cluster: "prod"}, {Cluster: "rod"}, {Storm: "s1"},
			{Origin: "broker 1"}, {Search: "billing"}, {Search: "über"}, {Search: `"<b`}, {Search: "no members"}, {Search: "group"},
			{To: dawn.Add(20 * time.Hour)},
		},
	} {
		log, all := newLog(t), randomSummaries(count)
		log.Add(incident.Notes{Summaries: all})
		log.Flush(t.Context())
		for _, f := range filters {
			want := slices.DeleteFunc(Latest(all), func(s incident.Summary) bool { return !f.MayNeed(&s) || !f.fitsNarrowing(&s) })
			want = want[:min(len(want), MaxListed+1)]
			got, err := log.Summaries(f)
			isSame := func(a, b incident.Summary) bool { return a.ID == b.ID && a.UpdatedAt.Equal(b.UpdatedAt) }
			if err != nil || !slices.EqualFunc(got, want, isSame) {
				t.Errorf("%+v gives %d, where %d are wanted; error: %v", f, len(got), len(want), err)
			}
		}
	}
}

func TestASummaryThatNoLongerFitsIsKeptForTheOtherReplicas(t *testing.T) {
	log := newLog(t)
	log.Add(incident.Notes{Summaries: []incident.Summary{{ID: "a", Cause: "no_members", UpdatedAt: dawn}}})
	log.Flush(t.Context())
	if found, _ := log.Summaries(Filter{Search: "slow", HasOtherLogs: true}); len(found) != 1 {
		t.Errorf("%+v", found)
	}
}

func TestTheSummaryBeforeADamagedOneCounts(t *testing.T) {
	log := newLog(t)
	s := incident.Summary{ID: "20260131-030000-1", Labels: map[string]string{}, OpenedAt: dawn, UpdatedAt: dawn, Cause: "no_members"}
	line, _ := json.Marshal(s)
	damages := []string{strings.Repeat("x", 2*longestLine+5)}
	for length := range line {
		damages = append(damages, string(line[:length]))
	}
	text := "\n" + string(line) + "\n" + strings.Join(damages, "\n")
	if err := os.WriteFile(log.Path(summaryFiles, dawn), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	listed, _ := log.Summaries(Filter{Search: "members"})
	found, _ := log.Find(s.ID)
	if len(listed) != 1 || len(found) != 1 {
		t.Errorf("listed: %+v, found: %+v", listed, found)
	}
}
