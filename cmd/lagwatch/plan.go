package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"lagwatch/engine/capacity"
	"lagwatch/internal/api/query"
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
	table := [][]string{append(forecastHeadings(), fmt.Sprintf("AT %gX", plan.Traffic), "NEEDS")}
	for _, f := range plan.Groups {
		counts[f.Verdict]++
		table = append(table, append(forecastCells(f), verdicts[f.Verdict], showNeed(f)))
	}
	if err := printTable(out, table); err != nil {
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

func forecastHeadings() []string {
	return []string{"CLUSTER", "GROUP", "PEAK", "MEMBERS", "PARTITIONS", "EACH CAN TAKE", "SEEN", "HEADROOM"}
}

func forecastCells(f capacity.Forecast) []string {
	rate, seen, headroom := human.Rate(f.MemberRate), human.Minute(f.SeenAt), human.Number(f.Headroom)+"x"
	switch {
	case f.MemberRate == 0:
		rate, seen, headroom = "", "", ""
	case !f.Measured:
		rate, headroom = "at least "+rate, "at least "+headroom
	}
	return []string{f.Cluster, f.Group, human.Rate(f.Peak), strconv.Itoa(f.Members), strconv.Itoa(f.Partitions), rate, seen, headroom}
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
