package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"lagwatch/engine/measure"
	"lagwatch/rules"
)

// A signalEntry is a signal or function, as the catalogue is printed.
type signalEntry struct {
	Name    string   `json:"name"`
	Unit    string   `json:"unit"`
	Scopes  []string `json:"scopes"`
	Values  []string `json:"values"`
	Meaning string   `json:"meaning"`
}

var allScopes = []string{"partition", "topic", "group", "log"}

func signalEntries() (entries []signalEntry) {
	units := map[rules.Unit]string{
		rules.Text: "text", rules.Count: "count", rules.Ratio: "ratio", rules.Rate: "rate", rules.Duration: "time",
	}
	parameters := map[rules.Parameter]string{rules.Window: "(window)", rules.Quantile: "(q)", rules.LongWindow: "(window)", rules.Zone: "(zone)"}
	for _, s := range measure.Catalogue {
		entry := signalEntry{
			Name:    s.Name + parameters[s.Takes],
			Unit:    units[s.Unit],
			Values:  append([]string{}, s.Values...),
			Meaning: s.Meaning,
		}
		for _, scope := range s.Scopes {
			entry.Scopes = append(entry.Scopes, scope.String())
		}
		entries = append(entries, entry)
	}
	for _, f := range rules.WindowFunctions() {
		entries = append(entries, signalEntry{f.Name + "(signal, window)", f.Unit, allScopes, []string{}, f.Meaning})
	}
	return append(entries, signalEntry{"usual(signal)", "the signal's", []string{"group"}, []string{},
		"the median of produce_rate, consume_rate, lag or behind in this hour of the week, over the last four weeks; " +
			"until there are two, in this hour of the day; unknown for the first three days"})
}

func (e signalEntry) where() string {
	scopes := strings.Join(e.Scopes, ", ")
	return strings.Replace(scopes, "partition, topic, group", "all", 1)
}

func (e signalEntry) explained() string {
	if len(e.Values) == 0 {
		return e.Meaning
	}
	return e.Meaning + ". One of " + strings.Join(e.Values, ", ")
}

func signalsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "signals", Short: "List what rules can read", Args: cobra.NoArgs}
	output := choiceFlag(cmd, "output", "how to print the result", "text", "json", "markdown")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return printSignals(cmd.OutOrStdout(), output.value) }
	return cmd
}

func printSignals(out io.Writer, format string) error {
	var text strings.Builder
	switch format {
	case "json":
		return printJSON(out, map[string]any{"signals": signalEntries()})
	case "markdown":
		text.WriteString("| signal | unit | scopes | meaning |\n|---|---|---|---|\n")
		for _, e := range signalEntries() {
			fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n", e.Name, e.Unit, e.where(), e.explained())
		}
	default:
		for _, e := range signalEntries() {
			meaning := strings.ReplaceAll(wordwrap.WrapString(e.explained(), 96), "\n", "\n    ")
			fmt.Fprintf(&text, "%-28s %s; scopes: %s\n    %s\n", e.Name, e.Unit, e.where(), meaning)
		}
	}
	return printText(out, text.String())
}
