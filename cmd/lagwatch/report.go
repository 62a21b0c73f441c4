package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/engine/objective"
	"lagwatch/internal/api/query"
	"lagwatch/internal/text/human"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report",
		Short:   "Sum up a period: objectives, incidents, noisy rules and headroom",
		Long:    "Sum up a period, by default the last seven days, for a team or a cluster.",
		Example: "  lagwatch report --team payments --from 28d",
		Args:    cobra.NoArgs,
	}
	f := addAskFlags(cmd, "cluster", "team", "owner", "from", "to")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return ask(cmd, f, query.GetReport, asText(showReport)) }
	return cmd
}

func showReport(r query.Report) string {
	objectives := [][]string{{"CLUSTER", "GROUP", "OBJECTIVE", "MET FOR", "MISSED FOR", "WATCHED FOR", "BUDGET LEFT"}}
	for _, o := range r.Objectives {
		objectives = append(objectives, objectiveCells(o))
	}
	headroom := [][]string{forecastHeadings()}
	for _, f := range r.Headroom {
		headroom = append(headroom, forecastCells(f))
	}

	text := fmt.Sprintf("From %s to %s: %s.\n", human.Minute(r.From), human.Minute(r.To), human.Count(float64(r.Incidents), "incident"))
	text += showSection("Objectives, over whole days in UTC", objectives, "No group has one.")
	text += showSection("Incidents by cause", countRows("CAUSE", r.Causes), "There were none.")
	text += showSection("The noisiest rules", countRows("RULE", r.Rules), "None fired.")
	text += showSection("The least headroom, at present", headroom, "No group's capacity has been measured.")
	if r.Unmeasured > 0 && len(r.Headroom) > 0 {
		text += fmt.Sprintf("  The capacity of %s has not been measured.\n", human.Count(float64(r.Unmeasured), "other group"))
	}
	return text
}

func showSection(title string, table [][]string, ifEmpty string) string {
	if len(table) == 1 {
		return "\n" + title + ":\n" + indent(ifEmpty) + "\n"
	}
	var text strings.Builder
	_ = printTable(&text, table) // a strings.Builder cannot fail
	return "\n" + title + ":\n" + indent(text.String())
}

func objectiveCells(o objective.Standing) []string {
	met := ""
	if o.Watched > 0 {
		met = showPercent(1-o.Missed/o.Watched, 3)
	}
	goal := strconv.FormatFloat(100*o.Share, 'g', 8, 64) + "% within " + human.Seconds(o.Within)
	return []string{o.Cluster, o.Group, goal, met, human.Seconds(o.Missed), human.Seconds(o.Watched), showPercent(o.BudgetLeft, 0)}
}

// showPercent rounds down, so that an objective which was just missed does not look met.
func showPercent(share float64, decimals int) string {
	return strconv.FormatFloat(math.Floor(share*math.Pow10(decimals+2))/math.Pow10(decimals), 'f', -1, 64) + "%"
}

func countRows(heading string, counts []query.Count) [][]string {
	rows := [][]string{{heading, "INCIDENTS", "MESSAGES", "OPEN FOR"}}
	for _, c := range counts {
		rows = append(rows, []string{c.Name, strconv.Itoa(c.Incidents), strconv.Itoa(c.Pages), human.Seconds(c.Seconds)})
	}
	return rows
}
