package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"lagwatch/engine/capacity"
	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plan --traffic MULTIPLE",
		Short:   "Say which groups would fall behind under more traffic, and how many members each needs",
		Example: "  lagwatch plan --traffic 5x --owner team=payments",
		Args:    cobra.NoArgs,
	}
	f := addAskFlags(cmd, "traffic", "cluster", "team", "owner")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return ask(cmd, f, query.GetPlan, printPlan) }
	return cmd
}

func printPlan(out io.Writer, plan query.Plan) error {
	if len(plan.Groups) == 0 {
		return printText(out, "No group has had any traffic yet.\n")
	}
	verdicts := map[capacity.Verdict]string{capacity.FallsBehind: "falls behind", capacity.Unproven: "not known", capacity.KeepsUp: "keeps up"}
	counts := map[capacity.Verdict]int{}
	table := view.Table{Headings: append(slices.Clone(query.ForecastHeadings), fmt.Sprintf("At %gx", plan.Traffic), "Needs")}
	for _, f := range plan.Groups {
		counts[f.Verdict]++
		row := query.ForecastRow(f)
		row.Cells = append(row.Cells, verdicts[f.Verdict], showNeed(f))
		table.Rows = append(table.Rows, row)
	}
	if err := printTable(out, cellsOf(table)); err != nil {
		return err
	}
	unproven := counts[capacity.Unproven]
	text := "\n"
	if unproven < len(plan.Groups) {
		text += fmt.Sprintf("At %g times their peak, %s would fall behind, and %d would keep up.\n",
			plan.Traffic, human.Count(float64(counts[capacity.FallsBehind]), "group"), counts[capacity.KeepsUp])
	}
	if unproven > 0 {
		text += fmt.Sprintf("For %d of %d, it is not known whether they would keep up: capacity shows only under a backlog. "+
			"Stop such a group for a few minutes to measure it.\n", unproven, len(plan.Groups))
	}
	return printText(out, text)
}

func showNeed(f capacity.Forecast) string {
	members := human.Count(float64(f.MembersNeeded), "member")
	switch {
	case f.Limit == capacity.HotKey:
		return "its hot key spread out; no number of members will do"
	case f.Limit == capacity.Partitions:
		return members + ", and so more partitions"
	case f.MembersNeeded == 0:
		return ""
	case !f.Measured:
		return "at most " + members
	default:
		return members
	}
}
