package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/app"
	"lagwatch/internal/text/human"
	"lagwatch/rules/ruletest"
)

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run rule tests on the real engine",
		Long: "Run the tests in *_test.yaml files, and in folders of them. " +
			"With no PATH, it looks in the current folder. With --config, that file's overrides apply. Nothing is dialled.",
		Example: "  lagwatch test rules.d\n  lagwatch test rules.d --config lagwatch.yaml",
	}
	var configFile string
	addConfigFlag(cmd, &configFile)
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			paths = []string{"."}
		}
		report := app.RunRuleTests(paths, configFile)
		if err := output.print(cmd.OutOrStdout(), report, showTestReport(report)); err != nil {
			return err
		}
		if !report.OK {
			return errReported
		}
		return nil
	}
	return cmd
}

func showTestReport(report app.TestReport) string {
	var text strings.Builder
	failed := 0
	for _, result := range report.Tests {
		if result.Passed {
			fmt.Fprintf(&text, "ok    %s: %s\n", result.File, human.Printable(result.Name))
		} else {
			text.WriteString(showFailure(result))
			failed++
		}
	}
	for _, p := range report.Problems {
		text.WriteString(showProblem(p))
	}
	fmt.Fprintf(&text, "%d passed, %d failed", len(report.Tests)-failed, failed)
	if len(report.Problems) > 0 {
		text.WriteString(", " + human.Count(float64(len(report.Problems)), "error"))
	}
	return text.String() + "\n"
}

func showFailure(result ruletest.Result) string {
	list := func(alerts []string) string { return cmp.Or(strings.Join(alerts, "\n        "), "nothing") }
	var text strings.Builder
	fmt.Fprintf(&text, "FAIL  %s: %s\n", result.Position, human.Printable(result.Name))
	fmt.Fprintf(&text, "  at %s\n", result.At)
	fmt.Fprintf(&text, "  want  %s\n", list(result.Want))
	fmt.Fprintf(&text, "  got   %s\n", list(result.Got))
	for _, g := range result.Groups {
		text.WriteString(indent(showSignals(g)))
	}
	for _, v := range result.Verdicts {
		text.WriteString(indent(showVerdict(v)))
	}
	return text.String()
}
