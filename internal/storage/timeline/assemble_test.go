package timeline

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/notifiers/incident"
)

func TestRepeatedRowsAreFolded(t *testing.T) {
	dawn := time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
	var notes []incident.Note
	for i, kind := range strings.Fields("fired rebalance delivery rebalance rebalance delivery resolved rebalance closed") {
		at := dawn.Add(time.Duration(i) * time.Minute)
		notes = append(notes, incident.Note{ID: "a", Decided: at, Entry: incident.Entry{At: at, Kind: kind, Text: kind + "."}})
	}
	notes = append(notes, incident.Note{ID: "another", Entry: incident.Entry{Kind: incident.Onset}})

	var got []string
	for _, e := range Assemble(incident.Summary{ID: "a"}, notes).Timeline {
		got = append(got, e.Text)
	}
	want := []string{
		"fired.", "rebalance. This happened 3 times, until 2026-01-31 03:04 UTC.", "delivery. This happened 2 times, until 2026-01-31 03:05 UTC.",
		"resolved.", "rebalance.", "closed.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestAnIncidentLeavesTheListOfItsFormerOwner(t *testing.T) {
	log := OpenLog(t.TempDir(), time.Hour, 1<<20, slog.New(slog.DiscardHandler))
	defer log.Close()
	before := incident.Summary{ID: "a", Labels: map[string]string{"team": "red"}, UpdatedAt: time.Now()}
	after := incident.Summary{ID: "a", Labels: map[string]string{"team": "blue"}, UpdatedAt: time.Now(), Formerly: []string{"team=red"}}
	log.Add(incident.Notes{Summaries: []incident.Summary{before, after}})
	log.Flush(t.Context())
	for owner, want := range map[string]bool{"team=red": false, "team=blue": true} {
		f := Filter{Owner: owner}
		if found, err := log.Summaries(f); err != nil || len(found) != 1 || f.Picks(&found[0]) != want {
			t.Errorf("%s has %+v; error: %v", owner, found, err)
		}
	}
}

func TestATimelineGivesCausesInWordsAndLeavesNamesAlone(t *testing.T) {
	for stored, want := range map[string]string{
		"The cause changed from slow_consumer to stuck_partition.":           "The cause changed from slow consumer to stuck partition.",
		"12 of them share the cause no_members. Groups: a_b, slow_consumer.": "12 of them share the cause no members. Groups: a_b, slow_consumer.",
	} {
		notes := []incident.Note{{ID: "a", Entry: incident.Entry{Text: stored}}}
		if got := Assemble(incident.Summary{ID: "a"}, notes).Timeline[0].Text; got != want {
			t.Error(got)
		}
	}
}
