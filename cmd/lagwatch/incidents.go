package main

import (
	"cmp"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/incident"
)

func incidentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "incidents [ID]",
		Short: "List the incidents of a running lagwatch, or print one as Markdown for a review",
		Example: "  lagwatch incidents --group billing --from 30d\n" +
			"  lagwatch incidents 20260131-030412-9f2c41aa > review.md",
		Args: cobra.MaximumNArgs(1),
	}
	f := addAskFlags(cmd, "cluster", "group", "team", "owner", "search", "from", "to")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			f.params = map[string]*string{"id": &args[0]}
			return ask(cmd, f, query.GetIncident, asText(incidentMarkdown))
		}
		f.params["brief"] = new(strconv.FormatBool(!f.output.isJSON()))
		return ask(cmd, f, query.ListIncidents, func(out io.Writer, list query.Incidents) error {
			if list.Truncated {
				cmd.PrintErrln("lagwatch: warning: there are older ones too; give --to or --group")
			}
			return printIncidents(out, list)
		})
	}
	cmd.AddCommand(ackCommand())
	return cmd
}

func ackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ack ID",
		Short: "Stop the reminders of an incident or a storm; its resolve and a rise in severity are still sent",
		Args:  cobra.ExactArgs(1),
	}
	client := silenceClient(cmd)
	author := cmd.Flags().String("author", "", "who is seeing to it, as a `NAME` (default the user's)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return client.Acknowledge(cmd.Context(), args[0], cmp.Or(*author, userName()))
	}
	return cmd
}

func printIncidents(out io.Writer, list query.Incidents) error {
	if len(list.Incidents)+len(list.Storms) == 0 {
		return printText(out, "There are no incidents.\n")
	}
	return printTable(out, incidentCells(list.Rows()))
}

func incidentTable(incidents []incident.Summary, now time.Time) [][]string {
	return incidentCells(query.Incidents{At: now, Incidents: incidents}.Rows())
}

func incidentCells(rows []query.IncidentRow) [][]string {
	table := [][]string{{"ID", "OPENED", "LASTED", "CLUSTER", "GROUP", "SEVERITY", "CAUSE", "PAGES", "STATE"}}
	for _, in := range rows {
		state := in.Shown.State.Text
		if in.Shown.Parts != "" {
			state += " (" + in.Shown.Parts + ")"
		}
		table = append(table, []string{
			in.ID, human.Minute(in.OpenedAt), in.Shown.Lasted, in.Cluster, in.Subject(), in.Severity, in.Cause, human.Number(float64(in.Pages)), state,
		})
	}
	return table
}

func showTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
