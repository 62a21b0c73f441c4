package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/human"
	"lagwatch/internal/ruletest"
	"lagwatch/internal/yamldoc"
)

var isTestFile = regexp.MustCompile(`(?i)_test\.ya?ml$`).MatchString

// testFiles gives the tests in a folder and below it, or a file if it is named as a test.
func testFiles(path string) (files []string, err error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !isTestFile(path) {
		return nil, nil
	} else if err == nil && !info.IsDir() {
		return []string{path}, nil
	}
	err = filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && strings.HasPrefix(entry.Name(), ".") && filepath.Clean(file) != filepath.Clean(path); {
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case err == nil && !hidden && !entry.IsDir() && isTestFile(file):
			files = append(files, filepath.Clean(file))
		}
		return err
	})
	return files, err
}

type testReport struct {
	OK       bool               `json:"ok"`
	Tests    []ruletest.Result  `json:"tests"`
	Problems []*yamldoc.Problem `json:"problems"`
}

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test [PATH...]",
		Short:   "Run rule tests on the real engine",
		Long:    "Run the tests in *_test.yaml files, and in folders of them. With no PATH, it looks in the current folder. Nothing is dialled.",
		Example: "  lagwatch test rules.d",
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		if len(paths) == 0 {
			paths = []string{"."}
		}
		report := runTests(paths)
		if output.value == "json" {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), report)
		}
		if !report.OK {
			return cmp.Or(err, errReported)
		}
		return err
	}
	return cmd
}

func runTests(paths []string) testReport {
	report := testReport{OK: true, Tests: []ruletest.Result{}}
	var errs []error
	for _, path := range paths {
		files := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			files, err = testFiles(path)
			if err != nil || len(files) == 0 {
				errs = append(errs, cmp.Or(err, fmt.Errorf("%s holds no *_test.yaml; write one beside its rule file", path)))
			}
		}
		for _, name := range files {
			var results []ruletest.Result
			file, err := ruletest.Load(name)
			if err == nil {
				results, err = file.Run()
			}
			errs = append(errs, err)
			report.Tests = append(report.Tests, results...)
		}
	}
	report.Problems = inOrder(yamldoc.Problems(errors.Join(errs...)))
	for _, result := range report.Tests {
		report.OK = report.OK && result.Passed
	}
	report.OK = report.OK && len(report.Problems) == 0
	return report
}

func (r testReport) String() string {
	var text strings.Builder
	failed := 0
	for _, t := range r.Tests {
		if t.Passed {
			fmt.Fprintf(&text, "ok    %s: %s\n", t.File, human.Printable(t.Name))
			continue
		}
		failed++
		fmt.Fprintf(&text, "FAIL  %s: %s\n  at %s\n", t.Position, human.Printable(t.Name), t.At)
		for _, side := range []struct {
			name   string
			alerts []string
		}{{"want", t.Want}, {"got", t.Got}} {
			fmt.Fprintf(&text, "  %-5s %s\n", side.name, cmp.Or(strings.Join(side.alerts, "\n        "), "nothing"))
		}
		for _, g := range t.Groups {
			text.WriteString(indent(showSignals(g)))
		}
		for _, v := range t.Verdicts {
			text.WriteString(indent(showVerdict(v)))
		}
	}
	for _, p := range r.Problems {
		text.WriteString(showProblem(p))
	}
	fmt.Fprintf(&text, "%d passed, %d failed", len(r.Tests)-failed, failed)
	if len(r.Problems) > 0 {
		text.WriteString(", " + human.Count(float64(len(r.Problems)), "error"))
	}
	return text.String() + "\n"
}

func indent(text string) (indented string) {
	for line := range strings.Lines(text) {
		indented += "  " + line
	}
	return indented
}
