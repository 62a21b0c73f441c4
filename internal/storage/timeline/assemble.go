package timeline

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/incident"
)

// maxPoints bounds an incident's chart. A longer one gets wider steps.
const maxPoints = 2000

// namingCauses matches the phrases in which stored entries have the names of causes. A timeline gives those in words.
var namingCauses = regexp.MustCompile(`^The cause changed from \w+ to \w+|of them share the cause \w+`)

// An Incident is a summary with its timeline and charts.
type Incident struct {
	incident.Summary
	Timeline []incident.Entry `json:"timeline"`
	Series   *series.Lines    `json:"series"` // nil if it has no chart
}

// Assemble puts an incident together from its group's notes, as [Log.Notes] gives them on each replica.
func Assemble(summary incident.Summary, notes []incident.Note) Incident {
	slices.SortStableFunc(notes, func(a, b incident.Note) int { return a.Decided.Compare(b.Decided) })
	in := Incident{Summary: summary}
	in.SetOrigin(in.Origin) // an earlier release did not store the origin's group
	var charts []incident.Note
	seen := map[incident.Entry]bool{} // a crash can repeat an entry
	for _, n := range notes {
		isAfterClose := n.ID == "" && summary.ClosedAt != nil && n.Decided.After(*summary.ClosedAt)
		if isAfterClose && n.Kind == incident.Onset {
			break // the next incident has begun
		}
		n.At = n.At.UTC()
		n.Text = namingCauses.ReplaceAllStringFunc(n.Text, func(names string) string { return strings.ReplaceAll(names, "_", " ") })
		switch {
		case seen[n.Entry] || (isAfterClose && !n.Closes) || (n.ID != "" && n.ID != summary.ID):
		case n.Kind == incident.Charted:
			charts = append(charts, n)
		default:
			seen[n.Entry] = true
			in.Timeline = append(in.Timeline, n.Entry)
		}
	}
	slices.SortStableFunc(in.Timeline, func(a, b incident.Entry) int { return a.At.Compare(b.At) })
	in.Timeline = fold(in.Timeline)
	if len(charts) > 0 {
		in.Series = joinCharts(charts)
	}
	return in
}

// fold lists once what happened again and again between two alerts, and says how often that was.
func fold(entries []incident.Entry) []incident.Entry {
	folded := []incident.Entry{}
	type row struct{ index, count int }
	rows := map[string]row{} // by text
	for _, e := range entries {
		r, isRepeat := rows[e.Text]
		if !isRepeat && (e.Kind == incident.Fired || e.Kind == incident.Resolved) {
			clear(rows)
		}
		if isRepeat {
			folded[r.index].Text = fmt.Sprintf("%s This happened %d times, until %s.", e.Text, r.count+1, human.Minute(e.At))
		} else {
			r.index = len(folded)
			folded = append(folded, e)
		}
		rows[e.Text] = row{r.index, r.count + 1}
	}
	return folded
}

// joinCharts keeps the greatest value of each step.
func joinCharts(charts []incident.Note) *series.Lines {
	from, to := charts[0].At, charts[0].At
	for _, c := range charts {
		end := c.At.Add(time.Duration(len(c.Points)) * series.ChartStep)
		from = slices.MinFunc([]time.Time{from, c.At}, time.Time.Compare)
		to = slices.MaxFunc([]time.Time{to, end}, time.Time.Compare)
	}
	step := series.ChartStep * (1 + to.Sub(from)/series.ChartStep/maxPoints)
	unknown := func() []series.Value {
		return slices.Repeat([]series.Value{{Number: math.NaN()}}, int((to.Sub(from)-1)/step)+1)
	}
	joined := &series.Lines{From: from, StepSeconds: step.Seconds(), Lag: unknown(), ProduceRate: unknown(), ConsumeRate: unknown()}
	for _, c := range charts {
		for i, point := range c.Points {
			at := min(int(c.At.Add(time.Duration(i)*series.ChartStep).Sub(from)/step), len(joined.Lag)-1)
			for j, column := range [...][]series.Value{joined.Lag, joined.ProduceRate, joined.ConsumeRate} {
				column[at].Number = series.Max(column[at].Number, point[j].Value())
			}
		}
	}
	return joined
}
