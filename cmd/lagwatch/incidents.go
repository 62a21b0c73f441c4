package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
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
	f := addAskFlags(cmd, "cluster", "group", "team", "owner", "from", "to")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			f.params = map[string]*string{"id": &args[0]}
			return ask(cmd, f, query.GetIncident, asText(incidentMarkdown))
		}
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
	if len(list.Incidents) == 0 {
		return printText(out, "There are no incidents.\n")
	}
	rows, inStorm := []incident.Summary{}, map[string]query.Storm{}
	for _, storm := range list.Storms {
		storm.Groups = storm.Listed
		rows = append(rows, storm.Summary)
		inStorm[storm.ID] = storm
	}
	for _, in := range list.Incidents {
		if _, isFolded := inStorm[in.Storm]; !isFolded {
			rows = append(rows, in)
		}
	}
	slices.SortStableFunc(rows, func(a, b incident.Summary) int { return b.OpenedAt.Compare(a.OpenedAt) })

	table := incidentTable(rows, list.At)
	for i, in := range rows {
		if storm := inStorm[in.ID]; storm.ClosedAt == nil && storm.Open < storm.Listed {
			table[i+1][len(table[0])-1] += fmt.Sprintf(" (%d left)", storm.Open)
		}
	}
	return printTable(out, table)
}

func incidentTable(incidents []incident.Summary, now time.Time) [][]string {
	table := [][]string{{"ID", "OPENED", "LASTED", "CLUSTER", "GROUP", "SEVERITY", "CAUSE", "PAGES", "STATE"}}
	for _, in := range incidents {
		state := "open"
		if in.ClosedAt != nil {
			state = in.Resolution
		} else if in.Acknowledged != nil {
			state = "acknowledged"
		}
		lasted := human.Seconds(cmp.Or(in.ClosedAt, &now).Sub(in.OpenedAt).Seconds())
		table = append(table, []string{
			in.ID, human.Minute(in.OpenedAt), lasted, in.Cluster, in.Subject(), in.Severity, in.Cause, strconv.Itoa(in.Pages), state,
		})
	}
	return table
}

func showTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
