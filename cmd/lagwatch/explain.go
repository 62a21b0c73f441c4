package main

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/app"
	"lagwatch/internal/app/client"
	"lagwatch/internal/app/option"
	"lagwatch/internal/text/human"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/rules"
)

type explainFlags struct {
	client    client.Client
	rules     app.RuleOptions
	cluster   string
	recording string
	at        string
	rule      string
	output    outputFormat
}

func explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain GROUP",
		Short: "Say why a group was paged for, or why it was not",
		Long: "Show how each rule stands on a group, with the value of each part of it, " +
			"and what holds, silences or routes its alert.",
		Example: "  lagwatch explain order-processor\n" +
			"  lagwatch explain order-processor --recording monday.jsonl.gz --at 2026-01-31T03:00:00Z --rules payments.yaml",
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	addClientFlag(cmd, &f.client)
	addRuleFlags(cmd, &f.rules)
	f.output = outputFlag(cmd)
	cmd.Flags().StringVar(&f.cluster, "cluster", "", "the cluster's `NAME`, where several have the group")
	cmd.Flags().StringVar(&f.recording, "recording", "", "read this `FILE`, in place of asking a server")
	cmd.Flags().StringVar(&f.at, "at", "",
		"the `TIME` in the recording: 2026-01-31T03:00:00Z, or 12m from its start (default its end)")
	cmd.Flags().StringVar(&f.rule, "rule", "", "show only the rule of this `NAME`")
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, args []string) error {
	explanation, err := f.explain(cmd, args[0])
	if err != nil {
		return err
	}
	if f.rule != "" {
		explanation.Rules, err = onlyRule(explanation.Rules, f.rule)
		if err != nil {
			return err
		}
	}
	return f.output.print(cmd.OutOrStdout(), explanation, showExplanation(explanation))
}

func (f *explainFlags) explain(cmd *cobra.Command, group string) (query.Explanation, error) {
	given := cmd.Flags().Changed
	hasRecordingFlags := given("at") || given("rules") || given("config")
	switch {
	case f.recording != "" && !given("server"):
		return f.explainRecording(cmd, group)
	case f.recording == "" && !hasRecordingFlags:
		return client.Ask(cmd.Context(), f.client, query.Explain, url.Values{"cluster": {f.cluster}, "group": {group}})
	default:
		return query.Explanation{}, option.Errorf("give either --server, or --recording with its --at, --rules and --config")
	}
}

func (f *explainFlags) explainRecording(cmd *cobra.Command, group string) (query.Explanation, error) {
	at, err := parseAt(f.at)
	if err != nil {
		return query.Explanation{}, err
	}
	settings, err := loadSettings(cmd, f.rules)
	if err != nil {
		return query.Explanation{}, err
	}
	player, progress, err := openPlayer(cmd, f.recording)
	if err != nil {
		return query.Explanation{}, err
	}
	defer player.Close()
	defer progress.clear()
	return player.Explain(cmd.Context(), settings, group, at)
}

// parseAt returns a function that gives the time of --at from the recording's start. It is nil if --at is empty.
func parseAt(text string) (func(start time.Time) time.Time, error) {
	if text == "" {
		return nil, nil
	}
	// A time may also be pasted as messages print it: 2026-01-31 03:00:00 UTC.
	rfc3339 := strings.Replace(text, " UTC", "Z", 1)
	rfc3339 = strings.Replace(rfc3339, " ", "T", 1)
	if at, err := time.Parse(time.RFC3339, rfc3339); err == nil {
		return func(time.Time) time.Time { return at }, nil
	}
	var sinceStart yamldoc.Duration
	if err := sinceStart.UnmarshalText([]byte(text)); err != nil {
		return nil, option.Errorf("--at must be a time such as 2026-01-31T03:00:00Z, or one from the start such as 12m")
	}
	return func(start time.Time) time.Time { return start.Add(time.Duration(sinceStart)) }, nil
}

func onlyRule(verdicts []query.RoutedVerdict, name string) ([]query.RoutedVerdict, error) {
	var kept []query.RoutedVerdict
	var names []string
	for _, v := range verdicts {
		names = append(names, v.Rule)
		if v.Rule == name {
			kept = append(kept, v)
		}
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("no rule is named %.60q; %s", name, yamldoc.Suggest(name, slices.Compact(names)))
	}
	return kept, nil
}

// showExplanation begins with the answer, and goes on to ever finer evidence.
func showExplanation(x query.Explanation) string {
	shown := x.Group.Show()
	text := paragraph(fmt.Sprintf("%s is %s, at %s in %s.", x.Group.Group, shown.State.Text, x.At.Format(time.RFC3339), x.Group.Cluster))
	lines := []string{x.Answer, shown.Caveat}
	if x.Description != "" {
		lines = []string{x.Answer, "Cause: " + x.Group.Cause + ". " + x.Description, "Next step: " + x.NextStep} // a description has the caveat too
	}
	for _, line := range lines {
		if line != "" {
			text += paragraph(line)
		}
	}
	text += showLink(x.Link) + showNormal(x.Normal)
	if x.GrowthTable != nil {
		text += showTable(*x.GrowthTable)
	}
	for _, v := range x.Rules {
		text += "\n" + showVerdict(v.Verdict)
		if v.Routing != "" {
			text += indent(paragraph(v.Routing))
		}
	}
	return text + "\n" + showSignals(x.Group)
}

func showSignals(g view.Glance) string {
	var values []string
	for _, s := range measure.Catalogue {
		if value, listed := g.Signals[s.Name]; listed {
			values = append(values, s.Name+"="+cmp.Or(value.Text, showNumber(value.Number, s.Unit)))
		}
	}
	heading := fmt.Sprintf("The signals of %s, which is %s", human.Printable(g.Group), g.Status)
	if !g.IsJudged() {
		heading += ", as they were last known"
	}
	return heading + ":\n" + indent(paragraph(strings.Join(values, " ")))
}

// showLink leaves the evidence and the advice to the description and the next step.
func showLink(link *alerting.Link) string {
	if link == nil {
		return ""
	}
	text := "It shares its trouble, which has no known origin."
	if link.Origin != "" {
		text = "Its trouble began at " + link.Origin + "."
	}
	if len(link.Related) > 0 {
		text += " In the same trouble: " + strings.Join(link.Related, ", ") + "."
	}
	return paragraph(text)
}

func showNumber(n float64, unit rules.Unit) string {
	switch unit {
	case rules.Duration:
		return human.Seconds(n)
	case rules.Rate:
		return human.Rate(n)
	default:
		return human.Number(n)
	}
}

func showVerdict(v view.Verdict) string {
	heading := human.Printable(fmt.Sprintf("%s on %s: %s", v.Rule, v.Subject, v.Show().Text)) + "\n"
	return heading + showCondition("expr", v.Expr) + showCondition("clear", v.Clear)
}

// showCondition shows each part of a condition on a line, after its value, and indented by its depth.
func showCondition(key string, parts []rules.Part) string {
	var text strings.Builder
	for _, part := range parts {
		if part.Depth == 0 {
			part.Text = key + ": " + part.Text
		}
		width := 96 - 2*min(part.Depth, 20)
		source := human.Printable(human.Shorten(part.Text, width))
		fmt.Fprintf(&text, "  %-18s %*s%s\n", human.Printable(part.Value), 2*part.Depth, "", source)
	}
	return text.String()
}
