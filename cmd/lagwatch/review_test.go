package main

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"lagwatch/engine/capacity"
	"lagwatch/engine/objective"
	"lagwatch/engine/series"
	"lagwatch/internal/api/query"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/incident"
)

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestANameStaysTextInAReview(t *testing.T) {
	const name = "<b>a</b> | [x](y) *z* `q` @all\n# \x1b[2J"
	at := time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
	lag := []series.Value{{Number: 0}, {Number: math.NaN()}, {Number: 700}}
	review := incidentMarkdown(query.Incident{At: at.Add(time.Hour), Incident: timeline.Incident{
		Summary:  incident.Summary{ID: "id", Group: name, Summary: name, OnsetAt: at, OpenedAt: at.Add(time.Minute)},
		Timeline: []incident.Entry{{At: at, Kind: incident.Fired, Text: name}},
		Series:   &series.Lines{From: at, StepSeconds: 20, Lag: lag, ProduceRate: make([]series.Value, 3), ConsumeRate: make([]series.Value, 3)},
	}})
	expectParts(t, review, "1m after the onset", "| Ended | still open |", "lag      ▁ █  up to 700", "produce  ▁▁▁")

	var html strings.Builder
	must(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(review), &html))
	if shown := `&lt;b&gt;a&lt;/b&gt; | [x](y) *z* ` + "`q`" + ` @all\n# \x1b[2J`; strings.Count(html.String(), shown) != 3 {
		t.Error(html.String())
	}
}

func TestAReviewNamesTheGroupsThatSharedItsTrouble(t *testing.T) {
	s := incident.Summary{Related: []string{"a", "b|c"}, RelatedTruncated: true}
	s.SetOrigin("group up")
	review := incidentMarkdown(query.Incident{Incident: timeline.Incident{Summary: s}})
	expectParts(t, review, "| Origin | group up |", "| Upstream group | up |", `| Related groups | a, b\|c and more |`)
}

func TestAPlanAndAReportSayWhatIsNotKnown(t *testing.T) {
	groups := []capacity.Forecast{
		{Group: "keyed", Measured: true, MemberRate: 50, Headroom: 1.5, Verdict: capacity.FallsBehind, Limit: capacity.HotKey},
		{Group: "narrow", Measured: true, MemberRate: 50, Verdict: capacity.FallsBehind, Limit: capacity.Partitions, MembersNeeded: 9},
		{Group: "calm", MemberRate: 15, Headroom: 1, Verdict: capacity.Unproven, MembersNeeded: 10},
	}
	var plan strings.Builder
	must(t, printPlan(&plan, query.Plan{Traffic: 5, Groups: groups}))
	expectParts(t, plan.String(), "no number of members will do", "9 members, and so more partitions", "at least 15/s", "at most 10 members",
		"2 groups would fall behind, and 0 would keep up", "For 1 of 3, it is not known")

	justMissed := objective.Standing{Within: 30, Share: 0.999, Watched: 1_000_000, Missed: 1001, BudgetLeft: 0.586}
	report := showReport(query.Report{Objectives: []objective.Standing{justMissed}, Headroom: groups[:1], Unmeasured: 7})
	expectParts(t, report, "99.9% within 30s", "99.899%", "58%", "There were none.", "7 other groups has not been measured")

	justMissed.BudgetLeft, groups[0].Headroom = -0.25, 0.999
	expectParts(t, showReport(query.Report{Objectives: []objective.Standing{justMissed}, Headroom: groups[:1]}), "overspent by 25%", "0.9x")
}
