package main

import (
	"fmt"

	"github.com/spf13/cobra"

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
	text := fmt.Sprintf("From %s to %s: %s.\n", human.Minute(r.From), human.Minute(r.To), human.Count(float64(r.Incidents), "incident"))
	for _, t := range r.Show() {
		text += showTable(t)
	}
	return text
}
