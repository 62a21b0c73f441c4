package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/human"
	"lagwatch/internal/ruletest"
	"lagwatch/internal/web"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

type checkFlags struct {
	configFlag
	rules     []string
	receivers receiverFlags
	route     map[string]string
	sendTest  string
	output    *choice
}

type checkReport struct {
	OK       bool               `json:"ok"`
	Rules    int                `json:"rules"`
	Problems []*yamldoc.Problem `json:"problems"`
	GoesTo   []web.Route        `json:"goes_to,omitzero"`
}

func checkCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Report every mistake in rules, rule tests and the config",
		Long: "Report every mistake in rule files, folders of them, rule tests and a config, with the rules that it names.\n" +
			"With no PATH and no --config, it checks the current folder. Only --send-test dials anything.",
		Example: "  lagwatch check rules.d\n  lagwatch check --config lagwatch.yaml --route team=payments,severity=critical\n" +
			"  lagwatch check --config lagwatch.yaml --send-test pager",
		RunE: flags.run,
	}
	flags.register(cmd)
	flags.receivers.register(cmd)
	flags.output = outputFlag(cmd)
	cmd.Flags().StringArrayVar(&flags.rules, "rules", nil, "the same as a `PATH`")
	cmd.Flags().StringToStringVar(&flags.route, "route", nil, "show where an alert with these `LABELS` would go, as in team=payments,severity=critical")
	cmd.Flags().StringVar(&flags.sendTest, "send-test", "", "send a trial alert and its resolve to this `RECEIVER`")
	return cmd
}

// A checker gathers what some paths hold.
type checker struct {
	file      *config.File
	rulePaths []string
	errs      []error
}

func (c *checker) add(path string) {
	files, err := rules.Files(path)
	c.errs = append(c.errs, err)
	for _, file := range files {
		switch {
		case isTestFile(file):
		case config.IsConfig(file):
			c.addConfig(file)
		default:
			c.rulePaths = append(c.rulePaths, file)
		}
	}
	tests, _ := testFiles(path) // its error is the one above
	for _, test := range tests {
		_, err := ruletest.Load(test)
		c.errs = append(c.errs, err)
	}
}

func (c *checker) addConfig(path string) {
	file, err := config.Load(path)
	c.errs = append(c.errs, err)
	if file == nil {
		return
	}
	c.rulePaths = append(c.rulePaths, file.Rules...)
	if err == nil {
		c.file, c.errs = file, append(c.errs, file.CheckSecrets(dispatch.ScratchNotes))
	}
}

func (f *checkFlags) run(cmd *cobra.Command, paths []string) error {
	c := &checker{file: &config.File{}}
	paths = append(paths, f.rules...)
	if f.path != "" {
		c.addConfig(f.path)
	} else if len(paths) == 0 && f.sendTest == "" {
		paths = []string{"."}
	}
	for _, path := range paths {
		c.add(path)
	}
	ruleSet, err := (&rules.Library{Catalogue: engine.Catalogue()}).Load(c.rulePaths)
	report := checkReport{Rules: len(ruleSet), Problems: inOrder(append(yamldoc.Problems(errors.Join(append(c.errs, err)...)), warningsOf(ruleSet)...))}
	report.OK = !slices.ContainsFunc(report.Problems, func(p *yamldoc.Problem) bool { return !p.Warning })
	if report.OK && f.route != nil {
		report.GoesTo = f.routes(c.file)
	}

	if f.output.value == "json" {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	} else {
		err = report.print(cmd.OutOrStdout())
	}
	if err != nil || !report.OK {
		return cmp.Or(err, errReported)
	}
	if f.sendTest != "" {
		return f.sendTrial(cmd, c.file)
	}
	return nil
}

// routes adds the labels that overrides would give the group.
func (f *checkFlags) routes(file *config.File) []web.Route {
	labels := engine.New(engine.Config{Cluster: f.route["cluster"], Overrides: file.EngineOverrides()}).Labels(f.route["group"], f.route["topic"])
	maps.Copy(labels, f.route)
	return web.Routes(file.Routing(), labels, time.Now())
}

// inOrder also drops repeats, as of a rule file that a test names too.
func inOrder(problems []*yamldoc.Problem) []*yamldoc.Problem {
	slices.SortStableFunc(problems, func(a, b *yamldoc.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(problems, func(a, b *yamldoc.Problem) bool { return a.Error() == b.Error() })
}

func (r checkReport) print(out io.Writer) error {
	var text strings.Builder
	mistakes := 0.0
	for _, p := range r.Problems {
		text.WriteString(showProblem(p))
		if !p.Warning {
			mistakes++
		}
	}
	if warnings := human.Count(float64(len(r.Problems))-mistakes, "warning"); r.OK {
		fmt.Fprintf(&text, "ok: %s, %s\n", human.Count(float64(r.Rules), "rule"), warnings)
	} else {
		fmt.Fprintf(&text, "%s, %s\n", human.Count(mistakes, "error"), warnings)
	}
	if r.GoesTo != nil {
		fmt.Fprintln(&text, "It would go to", showRoutes(r.GoesTo)+".")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// showProblem puts a caret under the place, in as much of the line as fits.
func showProblem(p *yamldoc.Problem) string {
	const width = 110
	shown := *p
	if p.Warning {
		shown.Message = "warning: " + p.Message
	}
	text := human.Printable(shown.Error()) + "\n"
	if line := []rune(strings.ReplaceAll(p.Source, "\t", " ")); len(line) > 0 {
		caret := min(max(p.Column-1, 0), len(line))
		from := max(0, caret-width*2/3)
		before := len([]rune(human.Printable(string(line[from:caret]))))
		text += fmt.Sprintf("    %s\n    %*s^\n", human.Printable(human.Shorten(string(line[from:]), width)), before, "")
	}
	return text
}

func showRoutes(routes []web.Route) string {
	var parts []string
	for _, r := range routes {
		part := r.Receiver
		if r.Route > 0 {
			part += fmt.Sprintf(" by route %d", r.Route)
		}
		if r.Muted {
			part += ", which is in a mute window"
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, "; "), "no receiver")
}

func (f *checkFlags) sendTrial(cmd *cobra.Command, file *config.File) error {
	routing, receivers, err := f.receivers.open(cmd, file, dispatch.ScratchNotes)
	// Another receiver's secret may well be missing here.
	for _, problem := range yamldoc.Problems(err) {
		if !problem.Warning || strings.HasPrefix(problem.Message, "receiver "+f.sendTest+":") {
			return problem
		}
	}
	if receivers[f.sendTest] == nil {
		return wrongCallf("no receiver is named %.60q; %s", f.sendTest, yamldoc.Suggest(f.sendTest, routing.Receivers))
	}
	at := time.Now().UTC()
	for _, resolved := range []bool{false, true} {
		if err := receivers[f.sendTest].Notify(cmd.Context(), notifiers.Trial(f.sendTest, at, resolved)); err != nil {
			return fmt.Errorf("receiver %s: %w", f.sendTest, err)
		}
	}
	cmd.PrintErrf("%s took a trial alert and its resolve.\n", f.sendTest)
	return nil
}
