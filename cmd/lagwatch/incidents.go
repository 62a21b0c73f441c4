package main

import (
	"cmp"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/app"
	"lagwatch/internal/text/human"
)

// paramFlags are flags that go to the server as they are, as the parameters of the same names.
type paramFlags map[string]*string

var paramUsage = map[string]string{
	"cluster": "only the cluster of this `NAME`",
	"group":   "only the group of this `NAME`",
	"owner":   "only the groups with this `LABEL` from an override, as in team=payments",
	"team":    "only the groups of the team of this `NAME`",
	"from":    "from this `TIME`: 2026-01-31T03:00:00Z, a day, or how long ago, as in 7d",
	"to":      "until this `TIME` (default now)",
	"traffic": "the `MULTIPLE` of each group's peak traffic, as in 5x (default 1x)",
}

func addParamFlags(cmd *cobra.Command, names ...string) paramFlags {
	flags := paramFlags{}
	for _, name := range names {
		flags[name] = cmd.Flags().String(name, "", paramUsage[name])
	}
	return flags
}

func (f paramFlags) values() url.Values {
	values := url.Values{}
	for name, value := range f {
		values.Set(name, *value)
	}
	return values
}

// warnOfMissing says why an answer may not be whole.
func warnOfMissing(cmd *cobra.Command, reasons []string) {
	for _, reason := range reasons {
		cmd.PrintErrln("lagwatch: warning:", human.Printable(reason))
	}
}

func incidentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "incidents [ID]",
		Short: "List the incidents of a running lagwatch, or print one as Markdown for a review",
		Example: "  lagwatch incidents --group billing --from 30d\n" +
			"  lagwatch incidents 20260131-030412-9f2c41aa > review.md",
		Args: cobra.MaximumNArgs(1),
	}
	var client app.Client
	addClientFlag(cmd, &client)
	params := addParamFlags(cmd, "cluster", "group", "team", "owner", "from", "to")
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			one, err := client.Incident(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			warnOfMissing(cmd, one.Missing)
			return output.print(cmd.OutOrStdout(), one, incidentMarkdown(one))
		}
		list, err := client.Incidents(cmd.Context(), params.values())
		if err != nil {
			return err
		}
		warnOfMissing(cmd, list.Missing)
		if output.isJSON() {
			return printJSON(cmd.OutOrStdout(), list)
		}
		if list.Truncated {
			warnOfMissing(cmd, []string{"there are older ones too; give --to or --group"})
		}
		return printIncidents(cmd.OutOrStdout(), list)
	}
	cmd.AddCommand(ackCommand())
	return cmd
}

func ackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ack ID",
		Short: "Stop an incident's reminders; its resolve and a rise in severity are still sent",
		Args:  cobra.ExactArgs(1),
	}
	client := silenceClient(cmd)
	author := cmd.Flags().String("author", "", "who is seeing to it, as a `NAME` (default the user's)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := client.Acknowledge(cmd.Context(), args[0], cmp.Or(*author, userName()))
		return err
	}
	return cmd
}

func printIncidents(out io.Writer, list query.Incidents) error {
	if len(list.Incidents) == 0 {
		return printText(out, "There are no incidents.\n")
	}
	table := [][]string{{"ID", "OPENED", "LASTED", "CLUSTER", "GROUP", "SEVERITY", "CAUSE", "PAGES", "STATE"}}
	for _, in := range list.Incidents {
		state := cmp.Or(in.Resolution, "open")
		if in.ClosedAt == nil && in.Acknowledged != nil {
			state = "acknowledged"
		}
		lasted := human.Seconds(cmp.Or(in.ClosedAt, &list.At).Sub(in.OpenedAt).Seconds())
		table = append(table, []string{
			in.ID, human.Minute(in.OpenedAt), lasted, in.Cluster, in.Subject(), in.Severity, in.Cause, strconv.Itoa(in.Pages), state,
		})
	}
	return printTable(out, table)
}

func showTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
