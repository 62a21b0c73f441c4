package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/human"
	"lagwatch/internal/web"
	"lagwatch/internal/yamldoc"
	"lagwatch/offsets"
	"lagwatch/rules"
)

type explainFlags struct {
	client             client
	rules              ruleFlags
	cluster, recording string
	at, rule           string
	output             *choice
}

func explainCommand() *cobra.Command {
	var flags explainFlags
	cmd := &cobra.Command{
		Use:   "explain GROUP",
		Short: "Say why a group was paged for, or why it was not",
		Long:  "Show how each rule stands on a group, with the value of each part of it, and what holds, silences or routes its alert.",
		Example: "  lagwatch explain order-processor\n" +
			"  lagwatch explain order-processor --recording monday.jsonl.gz --at 2026-01-31T03:00:00Z --rules payments.yaml",
		Args: cobra.ExactArgs(1),
		RunE: flags.run,
	}
	flags.client.register(cmd, " (default "+defaultServer+")")
	flags.rules.register(cmd)
	flags.output = outputFlag(cmd)
	cmd.Flags().StringVar(&flags.cluster, "cluster", "", "the cluster's `NAME`, where several have the group")
	cmd.Flags().StringVar(&flags.recording, "recording", "", "read this `FILE`, in place of asking a server")
	cmd.Flags().StringVar(&flags.at, "at", "", "the `TIME` in the recording: 2026-01-31T03:00:00Z, or 12m from its start (default its end)")
	cmd.Flags().StringVar(&flags.rule, "rule", "", "show only the rule of this `NAME`")
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, args []string) (err error) {
	var body web.ExplainBody
	switch given := cmd.Flags().Changed; {
	case f.recording != "" && given("server"), f.recording == "" && (given("at") || given("rules") || given("config")):
		return wrongCallf("give either --server, or --recording with its --at, --rules and --config")
	case f.recording == "":
		err = f.client.call(cmd.Context(), http.MethodGet, "explain/"+pathName(args[0]), inCluster(f.cluster), nil, &body)
	default:
		body, err = f.fromRecording(cmd, args[0])
	}
	if err != nil {
		return err
	}
	if f.rule != "" {
		var names []string
		for _, v := range body.Rules {
			names = append(names, v.Rule)
		}
		body.Rules = slices.DeleteFunc(body.Rules, func(v web.RoutedVerdict) bool { return v.Rule != f.rule })
		if len(body.Rules) == 0 {
			return fmt.Errorf("no rule is named %.60q; %s", f.rule, yamldoc.Suggest(f.rule, slices.Compact(names)))
		}
	}
	if f.output.value == "json" {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(body)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), showExplanation(body))
	return err
}

func (f *explainFlags) fromRecording(cmd *cobra.Command, group string) (body web.ExplainBody, err error) {
	p := &player{}
	if f.at != "" {
		var since yamldoc.Duration
		at, badTime := time.Parse(time.RFC3339, strings.Replace(strings.Replace(f.at, " UTC", "Z", 1), " ", "T", 1))
		if badTime != nil && since.UnmarshalText([]byte(f.at)) != nil {
			return body, wrongCallf("--at must be a time such as 2026-01-31T03:00:00Z, or one from the start such as 12m")
		}
		p.until = func(first time.Time) time.Time { return cmp.Or(at, first.Add(time.Duration(since))) }
	}
	s, err := f.rules.load(cmd)
	if err != nil {
		return body, err
	}
	done, err := p.openFile(cmd, f.recording)
	if err != nil {
		return body, err
	}
	defer done()
	config := s.offline(p.Header(), "")
	e := p.add(cmd.Context(), config, nil).Engine()
	if err := p.play(cmd.Context()); err != nil && !errors.Is(err, offsets.ErrCutOff) {
		return body, err
	}
	if p.until != nil && !p.until(p.first).Equal(e.Now()) {
		return body, fmt.Errorf("--at lies outside the recording, which starts at %s and was read up to %s", p.first.Format(time.RFC3339), cmp.Or(p.last, p.first).Format(time.RFC3339))
	}
	body, found := web.Explain(e, group, config.Routing, nil)
	if !found {
		return body, errors.New(web.NoSuchGroup(p.Header().Cluster, group))
	}
	return body, nil
}

func showExplanation(body web.ExplainBody) string {
	text := fmt.Sprintf("At %s in %s:\n%s", body.At.Format(time.RFC3339), human.Printable(body.Group.Cluster), showSignals(body.Group))
	if body.Held != "" {
		text += "It is not judged, because " + human.Printable(body.Held) + ".\n"
	}
	for _, v := range body.Rules {
		text += "\n" + showVerdict(v.Verdict)
		if v.State == "unmatched" {
			continue
		}
		if len(v.SilencedBy) > 0 {
			text += "  silenced by " + strings.Join(v.SilencedBy, ", ") + "\n"
		}
		goes := "  would go to "
		if v.State == "firing" && len(v.SilencedBy) == 0 {
			goes = "  goes to "
		}
		text += goes + showRoutes(v.GoesTo) + "\n"
	}
	return text
}

func showSignals(g engine.GroupView) string {
	var values []string
	for _, s := range engine.Catalogue() {
		format := map[rules.Unit]func(float64) string{rules.Duration: human.Seconds, rules.Rate: human.Rate}[s.Unit]
		if format == nil {
			format = human.Number
		}
		if value, listed := g.Signals[s.Name]; listed && s.Name != "cause" {
			values = append(values, s.Name+"="+cmp.Or(value.Text, format(value.Number)))
		}
	}
	return fmt.Sprintf("%s is %s, and its cause is %s.\n%s\n", human.Printable(g.Group), g.Status, g.Cause, indent(wordwrap.WrapString(strings.Join(values, " "), 100)))
}

func showVerdict(v engine.Verdict) string {
	state := v.State
	switch {
	case v.State == "unmatched":
		state = "its match or exclude leaves this group out"
	case v.Remaining != nil && v.State == "pending":
		state += ", and fires in " + human.Seconds(max(0, *v.Remaining))
	case v.Remaining != nil:
		state += ", and resolves in " + human.Seconds(max(0, *v.Remaining))
	}
	if v.Held != "" {
		state += "; held, because " + v.Held
	}
	text := fmt.Sprintf("%s on %s: %s\n", v.Rule, human.Printable(v.Subject), state)
	for i, parts := range [][]rules.Part{v.Expr, v.Clear} {
		for _, part := range parts {
			if part.Depth == 0 {
				part.Text = []string{"expr: ", "clear: "}[i] + part.Text
			}
			text += fmt.Sprintf("  %-18s %*s%s\n", human.Printable(part.Value), 2*part.Depth, "", human.Printable(human.Shorten(part.Text, 96-2*min(part.Depth, 20))))
		}
	}
	return text
}
