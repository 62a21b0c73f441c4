package timeline

import (
	"math"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// maxPoints bounds an incident's chart. A longer one gets wider steps.
const maxPoints = 2000

// Assemble puts an incident together from its group's notes, as [Log.Notes] gives them on each replica.
func Assemble(summary Summary, notes []Note) Incident {
	slices.SortStableFunc(notes, func(a, b Note) int { return a.Decided.Compare(b.Decided) })
	in := Incident{Summary: summary, Timeline: []Entry{}}
	var charts []Note
	seen := map[Entry]bool{} // a crash can repeat an entry
	for _, n := range notes {
		isAfterClose := summary.ClosedAt != nil && n.Decided.After(*summary.ClosedAt)
		if isAfterClose && n.Kind == Onset {
			break // the next incident has begun
		}
		n.At = n.At.UTC()
		switch {
		case seen[n.Entry] || (isAfterClose && !n.Closes):
		case n.Kind == charted:
			charts = append(charts, n)
		default:
			seen[n.Entry] = true
			in.Timeline = append(in.Timeline, n.Entry)
		}
	}
	slices.SortStableFunc(in.Timeline, func(a, b Entry) int { return a.At.Compare(b.At) })
	if len(charts) > 0 {
		in.Series = joinCharts(charts)
	}
	return in
}

// joinCharts keeps the greatest value of each step.
func joinCharts(charts []Note) *series.Lines {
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
