package backtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/notifiers"
)

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// tally counts some messages, and ends after an hour. Each is "MINUTE RECEIVER GROUP RULE:STATE:SEVERITY...".
func tally(t *testing.T, messages ...string) *Tally {
	var all Tally
	for _, text := range messages {
		words := strings.Fields(text)
		since, err := time.ParseDuration(words[0] + "m")
		if err != nil {
			t.Fatal(err)
		}
		var alerts []string
		for _, word := range words[3:] {
			parts := strings.Split(word, ":")
			alerts = append(alerts, fmt.Sprintf(`{"labels": {"alertname": %q}, "state": %q, "severity": %q}`, parts[0], parts[1], parts[2]))
		}
		m := notifiers.Message{At: dawn.Add(since), Receiver: words[1], Cluster: "prod", Group: words[2]}
		if err := json.Unmarshal([]byte("["+strings.Join(alerts, ",")+"]"), &m.Alerts); err != nil {
			t.Fatal(err)
		}
		all.Add(m)
	}
	all.End(dawn.Add(time.Hour))
	return &all
}

func TestRowsSumEachReceiverAndTheTimeThatEachRuleFired(t *testing.T) {
	byReceiver, byRule := tally(t,
		"0 pager billing Slow:firing:warning",
		"0 chat billing Slow:firing:warning",
		"2 pager billing Slow:firing:warning Stuck:firing:critical",
		"5 pager billing Slow:firing:warning Stuck:resolved:critical Stuck:firing:critical", // one partition of two
		"6 pager billing Slow:firing:warning Stuck:resolved:critical",
		"10 pager billing Slow:resolved:warning",
		"20 pager billing Slow:firing:warning",
		"21 pager billing Slow:resolved:warning",
		"58 pager search Slow:firing:warning",
	).Rows()

	want := []Row{
		{Receiver: "pager", Incidents: 3, Messages: 8, Groups: 2, Seconds: 13 * 60, Longest: 600},
		{Receiver: "chat", Incidents: 1, Messages: 1, Groups: 1, Seconds: 3600, Longest: 3600},
	}
	if !slices.Equal(byReceiver, want) {
		t.Errorf("by receiver: %+v", byReceiver)
	}
	want[0].Rule = "Slow"
	want[1].Rule = "Slow"
	want = append(want, Row{Receiver: "pager", Rule: "Stuck", Incidents: 1, Messages: 3, Groups: 1, Seconds: 240, Longest: 240})
	if !slices.Equal(byRule, want) {
		t.Errorf("by rule: %+v", byRule)
	}
}

func TestAnIncidentKeepsItsWorstSeverity(t *testing.T) {
	added := tally(t, "0 pager billing Stuck:firing:critical", "2 pager billing Slow:firing:warning").Compare(&Tally{}).Added
	in := added[0]
	if len(added) != 1 || in.Severity != "critical" || !in.Open || in.To.Sub(in.From) != time.Hour || !slices.Equal(in.Rules, []string{"Slow", "Stuck"}) {
		t.Errorf("%d incidents, and the first is %+v", len(added), in)
	}
}

func TestIncidentsAreTheSameIfTheyOverlapForOneReceiverAndGroup(t *testing.T) {
	const opens, closes = "10 pager billing Slow:firing:warning", "20 pager billing Slow:resolved:warning"
	for name, test := range map[string]struct {
		messages []string
		want     [4]int // added, removed, changed and unchanged
	}{
		"the same":         {[]string{opens, closes}, [4]int{0, 0, 0, 1}},
		"a later end":      {[]string{opens}, [4]int{0, 0, 0, 1}},
		"none":             {nil, [4]int{0, 1, 0, 0}},
		"an earlier start": {[]string{"5 pager billing Slow:firing:warning", closes}, [4]int{0, 0, 1, 0}},
		"another severity": {[]string{"10 pager billing Slow:firing:critical", closes}, [4]int{0, 0, 1, 0}},
		"another rule":     {[]string{"10 pager billing Stuck:firing:warning"}, [4]int{0, 0, 1, 0}},
		"another receiver": {[]string{"10 chat billing Slow:firing:warning"}, [4]int{1, 1, 0, 0}},
		"another group":    {[]string{"10 pager search Slow:firing:warning"}, [4]int{1, 1, 0, 0}},
		"another time":     {[]string{"21 pager billing Slow:firing:warning"}, [4]int{1, 1, 0, 0}},
		"split in two": {
			[]string{opens, "12 pager billing Slow:resolved:warning", "15 pager billing Slow:firing:warning", closes}, [4]int{1, 0, 0, 1},
		},
	} {
		d := tally(t, test.messages...).Compare(tally(t, opens, closes))
		if got := [4]int{len(d.Added), len(d.Removed), len(d.Changed), d.Unchanged}; got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAnEmptyTallyHasListsAndNoNulls(t *testing.T) {
	var empty Tally
	byReceiver, byRule := empty.Rows()
	if text, err := json.Marshal([]any{byReceiver, byRule, empty.Compare(&empty)}); err != nil || strings.Contains(string(text), "null") {
		t.Errorf("as JSON: %s, %v", text, err)
	}
}
