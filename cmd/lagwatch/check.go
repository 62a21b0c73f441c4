package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/app"
	"lagwatch/internal/text/human"
	"lagwatch/internal/text/yamldoc"
)

type checkFlags struct {
	configFile string
	rules      []string
	receivers  app.ReceiverOptions
	route      map[string]string
	sendTest   string
	output     outputFormat
}

type checkOutput struct {
	app.CheckReport
	GoesTo []query.Route `json:"goes_to,omitzero"` // only with --route
}

func checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Report every mistake in rules, rule tests, teams' files and the config",
		Long: "Report every mistake in rule files, folders of them, rule tests, teams' files and a config, with all that it names.\n" +
			"With no PATH and no --config, it checks the current folder. Only --send-test dials anything.",
		Example: "  lagwatch check rules.d\n" +
			"  lagwatch check --config lagwatch.yaml --route team=payments,severity=critical\n" +
			"  lagwatch check --config lagwatch.yaml --send-test pager",
		RunE: f.run,
	}
	addConfigFlag(cmd, &f.configFile)
	addReceiverFlags(cmd, &f.receivers)
	f.output = outputFlag(cmd)
	cmd.Flags().StringArrayVar(&f.rules, "rules", nil, "the same as a `PATH`")
	cmd.Flags().StringToStringVar(&f.route, "route", nil,
		"show where an alert with these `LABELS` would go, as in team=payments,severity=critical")
	cmd.Flags().StringVar(&f.sendTest, "send-test", "", "send a trial alert and its resolve to this `RECEIVER`")
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, paths []string) error {
	paths = append(paths, f.rules...)
	if len(paths) == 0 && f.configFile == "" && f.sendTest == "" {
		paths = []string{"."}
	}
	report := checkOutput{CheckReport: app.Check(f.configFile, paths)}
	if report.OK && f.route != nil {
		report.GoesTo = app.RoutesFor(report.Settings, f.route)
	}

	out := cmd.OutOrStdout()
	if err := f.output.print(out, report, showCheck(report)); err != nil {
		return err
	}
	if !report.OK {
		return errReported
	}
	if f.sendTest == "" {
		return nil
	}
	f.receivers.Terminal = alertPrinter(out)
	if err := f.receivers.SendTrial(cmd.Context(), report.Settings, f.sendTest); err != nil {
		return err
	}
	cmd.PrintErrf("%s took a trial alert and its resolve.\n", f.sendTest)
	return nil
}

func showCheck(report checkOutput) string {
	var text strings.Builder
	var mistakes, warnings float64
	for _, p := range report.Problems {
		text.WriteString(showProblem(p))
		if p.Warning {
			warnings++
		} else {
			mistakes++
		}
	}
	if report.OK {
		text.WriteString("ok: ")
		if report.Teams > 0 {
			text.WriteString(human.Count(float64(report.Teams), "team") + ", ")
		}
		fmt.Fprintf(&text, "%s, %s\n", human.Count(float64(report.Rules), "rule"), human.Count(warnings, "warning"))
	} else {
		fmt.Fprintf(&text, "%s, %s\n", human.Count(mistakes, "error"), human.Count(warnings, "warning"))
	}
	if report.GoesTo != nil {
		fmt.Fprintf(&text, "It would go to %s.\n", query.ShowRoutes(report.GoesTo))
	}
	return text.String()
}

// showProblem shows the line that has the problem, with a caret under the place. A long line is cut around that place.
func showProblem(p *yamldoc.Problem) string {
	const width = 110
	labelled := *p
	if p.Warning {
		labelled.Message = "warning: " + p.Message
	}
	text := human.Printable(labelled.Error()) + "\n"

	line := []rune(strings.ReplaceAll(p.Source, "\t", " "))
	if len(line) == 0 {
		return text
	}
	place := min(max(p.Column-1, 0), len(line))
	from := max(0, place-width*2/3)
	excerpt := human.Printable(human.Shorten(string(line[from:]), width))
	caretColumn := len([]rune(human.Printable(string(line[from:place]))))
	return text + fmt.Sprintf("    %s\n    %*s^\n", excerpt, caretColumn, "")
}
