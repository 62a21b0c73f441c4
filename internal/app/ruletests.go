package app

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"lagwatch/engine/rulebook"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/rules/ruletest"
)

// A TestReport holds the results of some rule tests, and the mistakes that kept others from running.
type TestReport struct {
	OK       bool               `json:"ok"`
	Tests    []ruletest.Result  `json:"tests"`
	Problems []*yamldoc.Problem `json:"problems"`
}

// RunRuleTests runs the tests in some files, and in the test files in and below some folders.
// The overrides of configFile, which may be empty, apply to all of them.
func RunRuleTests(paths []string, configFile string) TestReport {
	report := TestReport{Tests: []ruletest.Result{}}
	config, err := ReadConfig(configFile)
	if err != nil {
		report.Problems = sortProblems(yamldoc.Problems(err))
		return report
	}
	overrides := config.EngineOverrides()

	var errs []error
	for _, path := range paths {
		files, err := testFilesAt(path)
		errs = append(errs, err)
		for _, file := range files {
			results, err := runTestFile(file, overrides)
			errs = append(errs, err)
			report.Tests = append(report.Tests, results...)
		}
	}
	report.Problems = sortProblems(yamldoc.Problems(errors.Join(errs...)))
	someFailed := slices.ContainsFunc(report.Tests, func(result ruletest.Result) bool { return !result.Passed })
	report.OK = !someFailed && len(report.Problems) == 0
	return report
}

// testFilesAt takes a file that the user names as a test, whatever it is called.
func testFilesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if isFolder := err == nil && info.IsDir(); !isFolder {
		return []string{path}, nil
	}
	files, err := ruletest.FindFiles(path)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no *_test.yaml; write one beside its rule file", path)
	}
	return files, err
}

func runTestFile(path string, overrides []rulebook.Override) ([]ruletest.Result, error) {
	file, err := ruletest.Load(path)
	if err != nil {
		return nil, err
	}
	return file.Run(overrides)
}
