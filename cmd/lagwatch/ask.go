package main

import (
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/app/client"
	"lagwatch/internal/text/human"
)

var paramUsage = map[string]string{
	"cluster": "only the cluster of this `NAME`",
	"group":   "only the group of this `NAME`",
	"owner":   "only the groups with this `LABEL` from an override, as in team=payments",
	"team":    "only the groups of the team of this `NAME`",
	"search":  "only those with this `TEXT` in their id, summary, group, cause, origin or rules",
	"from":    "from this `TIME`: 2026-01-31T03:00:00Z, a day, or how long ago, as in 7d",
	"to":      "until this `TIME` (default now)",
	"traffic": "the `MULTIPLE` of each group's peak traffic, as in 5x (default 1x)",
}

// askFlags are the flags of a command that puts a question to a running lagwatch.
type askFlags struct {
	client client.Client
	output outputFormat
	params map[string]*string // they go to the server as they are, as the parameters of the same names
}

func addAskFlags(cmd *cobra.Command, params ...string) *askFlags {
	f := &askFlags{output: outputFlag(cmd), params: map[string]*string{}}
	addClientFlag(cmd, &f.client)
	for _, name := range params {
		f.params[name] = cmd.Flags().String(name, "", paramUsage[name])
	}
	return f
}

// An answer may not be whole, as when a replica is down.
type answer interface{ Warnings() []string }

// ask says what the answer lacks, and prints it as JSON or else with printAnswer.
func ask[P query.Params, A answer](cmd *cobra.Command, f *askFlags, question *query.Question[P, A], printAnswer func(io.Writer, A) error) error {
	params := url.Values{}
	for name, value := range f.params {
		params.Set(name, *value)
	}
	answer, err := client.Ask(cmd.Context(), f.client, question, params)
	if err != nil {
		return err
	}
	for _, why := range answer.Warnings() {
		cmd.PrintErrln("lagwatch: warning:", human.Printable(why))
	}
	if f.output.isJSON() {
		return printJSON(cmd.OutOrStdout(), answer)
	}
	return printAnswer(cmd.OutOrStdout(), answer)
}

// asText prints the text that show makes of an answer.
func asText[A any](show func(A) string) func(io.Writer, A) error {
	return func(out io.Writer, answer A) error { return printText(out, show(answer)) }
}
