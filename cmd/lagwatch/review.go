package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"lagwatch/engine/series"
	"lagwatch/internal/api/query"
	"lagwatch/internal/text/human"
)

// markdownEscaper keeps names from Kafka text. An underscore inside a word formats nothing, and names are full of them.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "|", `\|`, "~", `\~`, "&", `\&`, "@", "&#64;", "$", `\$`,
)

func markdownText(text string) string { return markdownEscaper.Replace(human.Printable(text)) }

func markdownTable(rows [][]string) string {
	var text strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			text.WriteString("| " + markdownText(cell) + " ")
		}
		text.WriteString("|\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

// incidentMarkdown gives the facts that a review starts from.
func incidentMarkdown(in query.Incident) string {
	ended := "still open"
	if in.ClosedAt != nil {
		ended = showTime(*in.ClosedAt) + ", as " + in.Resolution
	}
	related := strings.Join(in.Related, ", ")
	if in.RelatedTruncated {
		related += " and more"
	}
	facts := [][]string{
		{"Incident", in.ID},
		{"Where", "cluster " + in.Cluster + ", " + in.Subject()},
		{"Severity", in.Severity},
		{"Cause", in.Cause},
		{"Origin", in.Origin},
		{"Upstream group", in.OriginGroup},
		{"Related groups", related},
		{"Part of the storm", in.Storm},
		{"Onset", showTime(in.OnsetAt)},
		{"Opened", fmt.Sprintf("%s, %s after the onset", showTime(in.OpenedAt), human.Seconds(in.OpenedAt.Sub(in.OnsetAt).Seconds()))},
		{"Ended", ended},
		{"Lasted", human.Seconds(in.Lasted(in.At).Seconds())},
		{"Messages", strconv.Itoa(in.Pages)},
	}
	if ack := in.Acknowledged; ack != nil {
		facts = append(facts, []string{"Acknowledged", showTime(ack.At) + ", by " + cmp.Or(ack.Author, "someone")})
	}
	for _, name := range slices.Sorted(maps.Keys(in.Labels)) {
		facts = append(facts, []string{name, in.Labels[name]})
	}
	facts = slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" })

	events := [][]string{{"Time", "Event", "What happened"}}
	for _, e := range in.Timeline {
		events = append(events, []string{showTime(e.At), e.Kind, e.Text})
	}
	text := "# " + markdownText(in.Summary.Summary) + "\n\n" + markdownTable(facts) + showCharts(in.Series) + "\n## Timeline\n\n" + markdownTable(events)
	if len(in.Incidents) > 0 {
		text += "\n## Incidents\n\n" + markdownTable(incidentTable(in.Incidents, in.At))
	}
	return text
}

func showCharts(s *series.Lines) string {
	if s == nil {
		return ""
	}
	mostRate := series.Max(mostOf(s.ProduceRate), mostOf(s.ConsumeRate))
	return fmt.Sprintf("\n## Charts\n\nFrom %s, over %s. A gap is a time that lagwatch did not see.\n\n```\n", showTime(s.From),
		human.Seconds(s.StepSeconds*float64(len(s.Lag)))) +
		fmt.Sprintf("lag      %s  up to %s\n", sparkline(s.Lag, mostOf(s.Lag)), human.Number(mostOf(s.Lag))) +
		fmt.Sprintf("produce  %s  up to %s\n", sparkline(s.ProduceRate, mostRate), human.Rate(mostOf(s.ProduceRate))) +
		fmt.Sprintf("consume  %s  up to %s\n```\n", sparkline(s.ConsumeRate, mostRate), human.Rate(mostOf(s.ConsumeRate)))
}

func mostOf(values []series.Value) float64 {
	most := math.NaN()
	for _, v := range values {
		most = series.Max(most, v.Number)
	}
	return most
}

// sparkline draws values from 0 up to a top, in at most 70 characters.
func sparkline(values []series.Value, top float64) string {
	const width = 70
	bars := []rune("▁▂▃▄▅▆▇█")
	var line []rune
	for part := range slices.Chunk(values, len(values)/width+1) {
		bar := ' '
		if most := mostOf(part); most >= 0 {
			bar = bars[int(math.Round(float64(len(bars)-1)*most/max(top, math.SmallestNonzeroFloat64)))]
		}
		line = append(line, bar)
	}
	return string(line)
}
