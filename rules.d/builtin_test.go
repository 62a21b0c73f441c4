package builtin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/engine/measure"
	builtin "lagwatch/rules.d"
	"lagwatch/rules/ruletest"
)

func TestEachRuleShipsWithItsStories(t *testing.T) {
	paths, _ := filepath.Glob("*_test.yaml")
	var all []byte
	for _, path := range paths {
		file, err := ruletest.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		results, err := file.Run(nil)
		for _, r := range results {
			if !r.Passed {
				t.Errorf("%s: %s: want %q, got %q", r.Position, r.Name, r.Want, r.Got)
			}
		}
		text, _ := os.ReadFile(path)
		all = append(all, text...)
		if err != nil {
			t.Error(err)
		}
	}
	ruleSet, _ := builtin.Rules(measure.Catalogue)
	for _, r := range ruleSet {
		if !strings.Contains(string(all), "{alert: "+r.Name) || r.Warnings() != nil {
			t.Errorf("%s fires in no story, or has warnings: %v", r.Name, r.Warnings())
		}
	}
}
