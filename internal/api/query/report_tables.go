package query

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"lagwatch/engine/capacity"
	"lagwatch/engine/objective"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

// maxObjectivesShown bounds a table. The list beside it has them all.
const maxObjectivesShown = 200

// Show puts a report into words.
func (r *Report) Show() []view.Table {
	causes := countTable("Incidents by cause", "Cause", "Open for", r.Causes)
	for _, row := range causes.Rows {
		row.Cells[0] = strings.ReplaceAll(row.Cells[0], "_", " ")
	}
	return []view.Table{
		objectiveTable(r.Objectives), causes, countTable("The noisiest rules", "Rule", "Fired for", r.Rules), headroomTable(r.Headroom, r.Unmeasured),
	}
}

func objectiveTable(all []objective.Standing) view.Table {
	t := view.Table{
		Title: "Objectives", Headings: []string{"Group", "Objective", "Met for", "Missed for", "Watched for", "Budget left"}, Rows: []view.Row{},
		IfEmpty: "No group has one. An override in the config gives a group an objective.",
		Note:    "Objectives count whole days in UTC. The budget is that of the last 28 days.",
	}
	if len(all) > maxObjectivesShown {
		t.Note = fmt.Sprintf("These are the worst %d of %s. %s", maxObjectivesShown, human.Number(float64(len(all))), t.Note)
	}
	for _, o := range first(all, maxObjectivesShown) {
		met, left, tone := "", showPercent(o.BudgetLeft, 0), view.Tone("")
		if o.Watched > 0 {
			met = showPercent(1-o.Missed/o.Watched, 3)
		}
		if o.BudgetLeft < 0 {
			left, tone = "overspent by "+strings.TrimPrefix(left, "-"), view.Critical
		}
		goal := strconv.FormatFloat(100*o.Share, 'g', 8, 64) + "% within " + human.Seconds(o.Within)
		t.Rows = append(t.Rows, view.Row{Cluster: o.Cluster, Tone: tone, Cells: []string{o.Group, goal, met, human.Seconds(o.Missed), human.Seconds(o.Watched), left}})
	}
	return t
}

// showPercent rounds down, so that an objective which was just missed does not look met.
func showPercent(share float64, decimals int) string {
	return strconv.FormatFloat(math.Floor(share*math.Pow10(decimals+2))/math.Pow10(decimals), 'f', -1, 64) + "%"
}

func countTable(title, heading, timeHeading string, counts []Count) view.Table {
	t := view.Table{Title: title, Headings: []string{heading, "Incidents", "Messages", timeHeading}, Rows: []view.Row{}, IfEmpty: "There were none."}
	for _, c := range counts {
		t.Rows = append(t.Rows, view.Row{Cells: []string{c.Name, human.Number(float64(c.Incidents)), human.Number(float64(c.Pages)), human.Seconds(c.Seconds)}})
	}
	return t
}

// ForecastHeadings go over the cells of a ForecastRow.
var ForecastHeadings = []string{"Group", "Peak", "Members", "Partitions", "Each can take", "Seen", "Headroom"}

// ForecastRow rounds headroom down, so that a group which has too little does not seem to have enough.
func ForecastRow(f capacity.Forecast) view.Row {
	rate, seen, headroom := human.Rate(f.MemberRate), human.Minute(f.SeenAt), human.Number(math.Floor(10*f.Headroom+1e-9)/10)+"x"
	row := view.Row{Cluster: f.Cluster}
	switch {
	case f.MemberRate == 0:
		rate, seen, headroom = "", "", ""
	case !f.Measured:
		rate, headroom = "at least "+rate, "at least "+headroom
	case f.Headroom < 1:
		row.Tone = view.Warning
	}
	row.Cells = []string{f.Group, human.Rate(f.Peak), strconv.Itoa(f.Members), strconv.Itoa(f.Partitions), rate, seen, headroom}
	return row
}

func headroomTable(all []capacity.Forecast, unmeasured int) view.Table {
	t := view.Table{
		Title: "The least headroom, at present", Headings: ForecastHeadings, Rows: []view.Row{},
		IfEmpty: "No group's capacity has been measured. That takes a backlog.",
	}
	for _, f := range all {
		t.Rows = append(t.Rows, ForecastRow(f))
	}
	if unmeasured > 0 {
		t.Note = fmt.Sprintf("The capacity of %s has not been measured.", human.Count(float64(unmeasured), "other group"))
	}
	return t
}
