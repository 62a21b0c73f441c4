package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"lagwatch/engine"
	"lagwatch/internal/human"
)

const absent = "-"

var signalHeadings = []string{"LAG", "BEHIND", "LAG TIME", "LAG AGE", "PRODUCE", "CONSUME"}

func signalCells(signals map[string]engine.Value) []string {
	cell := func(name string, format func(float64) string) string {
		if v, listed := signals[name]; listed && !math.IsNaN(v.Number) {
			return format(v.Number)
		}
		return absent
	}
	return []string{
		cell("lag", human.Number), cell("behind", human.Seconds), cell("lag_time", human.Seconds), cell("lag_age", human.Seconds),
		cell("produce_rate", human.Rate), cell("consume_rate", human.Rate),
	}
}

// cellColours go with words that say the same, so that nothing rests on colour alone.
var cellColours = map[string]string{
	"firing (critical)": "1;31", "firing (warning)": "1;33", "firing (info)": "34", "pending (critical)": "33", "pending (warning)": "33",
	"ok": "32", "blind": "1;35", "stale": "35", "loading": "2", "dormant": "2", "abandoned": "2",
}

// printTable takes the headings as its first row. It colours only on a terminal.
func printTable(out io.Writer, rows [][]string) error {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(human.Printable(cell), absent)
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
	}
	var text strings.Builder
	coloured := wantsColour(out)
	for r, row := range rows {
		for i, cell := range row {
			shown, colour := cell, ""
			if r == 0 {
				colour = "1"
			} else if rows[0][i] == "STATUS" {
				colour = cellColours[cell]
			}
			if coloured && colour != "" {
				shown = "\x1b[" + colour + "m" + cell + "\x1b[0m"
			}
			text.WriteString(shown)
			if i < len(row)-1 {
				text.WriteString(strings.Repeat(" ", widths[i]-runewidth.StringWidth(cell)+2))
			}
		}
		text.WriteString("\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func printGroups(out io.Writer, groups []engine.GroupView) error {
	if len(groups) == 0 {
		_, err := fmt.Fprintln(out, "There are no groups to show.")
		return err
	}
	several := slices.ContainsFunc(groups, func(g engine.GroupView) bool { return g.Cluster != groups[0].Cluster })
	rows := [][]string{slices.Concat([]string{"CLUSTER", "GROUP", "STATUS", "CAUSE"}, signalHeadings, []string{"MEMBERS"})}
	for _, g := range groups {
		status := string(g.Status)
		if g.Severity != nil {
			status += " (" + *g.Severity + ")"
		}
		rows = append(rows, slices.Concat([]string{g.Cluster, g.Group, status, g.Cause}, signalCells(g.Signals), []string{human.Number(g.Signals["members"].Number)}))
	}
	for i := 0; i < len(rows) && !several; i++ {
		rows[i] = rows[i][1:]
	}
	return printTable(out, rows)
}

func printGroup(out io.Writer, g engine.GroupDetail) error {
	if err := printGroups(out, []engine.GroupView{g.GroupView}); err != nil {
		return err
	}
	offset := func(n *int64) string {
		if n == nil {
			return absent
		}
		return strconv.FormatInt(*n, 10) // without commas, to be pasted into Kafka's tools
	}
	rows := [][]string{slices.Concat([]string{"TOPIC", "PARTITION", "STATUS", "OFFSET", "END"}, signalHeadings, []string{"CLIENT", "HOST"})}
	for _, p := range g.Partitions {
		rows = append(rows, slices.Concat([]string{p.Topic, strconv.Itoa(int(p.Partition)), p.Status, offset(p.Offset), offset(p.End)},
			signalCells(p.Signals), []string{p.Signals["client_id"].Text, p.Signals["host"].Text}))
	}
	fmt.Fprintln(out)
	return printTable(out, rows)
}
