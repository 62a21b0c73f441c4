package ruletest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const ruleFile = `
rules:
  - {alert: Lagging, scope: partition, expr: lag > 2000, annotations: {note: hello}}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// load reads a file with one test, whose given is on line 4 and whose steps begin on line 6.
func load(t *testing.T, given string, steps ...string) (*File, error) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "rules.yaml"), ruleFile)
	text := "rule_files: [rules.yaml]\ntests:\n- name: story\n  given: " + given + "\n  steps:\n  - " + strings.Join(steps, "\n  - ")
	return Load(write(t, filepath.Join(dir, "rules_test.yaml"), text))
}

func run(t *testing.T, given string, steps ...string) Result {
	t.Helper()
	file, err := load(t, given, steps...)
	must(t, err)
	results, err := file.Run(nil)
	must(t, err)
	return results[0]
}

func TestAStepExpectsExactlyTheAlertsThatFire(t *testing.T) {
	const anyOne, first = "{alert: Lagging}", `{alert: Lagging, labels: {partition: "0"}}`
	for expect, passes := range map[string]bool{
		anyOne + "," + anyOne:                true,
		anyOne + "," + first:                 true, // the looser one must leave partition 0 to the other
		first + "," + first:                  false,
		anyOne:                               false,
		"":                                   false,
		anyOne + "," + anyOne + "," + anyOne: false,
		anyOne + ",{alert: Lagging, annotations: {note: hello}}":      true,
		anyOne + ",{alert: Lagging, annotations: {note: bye}}":        false,
		anyOne + `,{alert: Lagging, labels: {partition: "2"}}`:        false,
		anyOne + `,{alert: Lagging, labels: {group: billing, x: ""}}`: true,
	} {
		result := run(t, "{group: billing, partitions: 3}",
			"{at: 1m, expect: [], set: {partition: [0, 1], consume: 0}}", "{at: 2m, expect: ["+expect+"]}")
		if result.Passed != passes {
			t.Errorf("[%s] gives %+v", expect, result)
		}
	}
}

func TestASetChangesOnlyThePartitionsOfItsMember(t *testing.T) {
	result := run(t, "{partitions: 4, members: 2}",
		"{at: 1m, set: {member: 1, consume: 0}}",
		`{at: 2m, expect: [{alert: Lagging, labels: {partition: "1"}}, {alert: Lagging, labels: {partition: "3"}}], set: {consume: 1000}}`,
		"{at: 10m, expect: []}")
	if !result.Passed {
		t.Errorf("%+v", result)
	}
}

func TestAFailureNamesTheFirstStepThatFailsAndExplainsIt(t *testing.T) {
	result := run(t, "{}", "{at: 1m, expect: []}", "{at: 2m, expect: [{alert: Lagging}]}", "{at: 3m, expect: [{alert: Lagging}]}")
	if result.Passed || result.Line != 7 || result.At != "2m" || !slices.Equal(result.Want, []string{"Lagging"}) || len(result.Got) > 0 {
		t.Errorf("%+v", result)
	}
	if len(result.Groups) != 1 || len(result.Verdicts) == 0 {
		t.Errorf("it shows %d groups and %d verdicts", len(result.Groups), len(result.Verdicts))
	}
}

func TestMistakesAreFoundBeforeAnythingRuns(t *testing.T) {
	const quiet = "{at: 1m, expect: []}"
	for want, story := range map[string][]string{
		"in order of time":             {"{}", "{at: 2m}", quiet},
		"expects nothing":              {"{}", "{at: 1m}"},
		`no rule "Laging"`:             {"{}", "{at: 1m, expect: [{alert: Laging}]}"},
		"partitions are 0 to 1":        {"{partitions: 2}", "{at: 1s, set: {partition: 2}}", quiet},
		"has 0 members by then":        {"{}", "{at: 1s, set: {members: 0}}", "{at: 2s, set: {rebalance: true}}", quiet},
		"from 1 to 1000 partitions":    {"{partitions: 0}", quiet},
		"100ms or more":                {"{commit_every: 1ms}", quiet},
		"too long":                     {"{partitions: 1000}", "{at: 7d, expect: []}"},
		"not both":                     {"{recording: a.jsonl, members: 2}", quiet},
		"a recording cannot be change": {"{recording: a.jsonl}", "{at: 1s, set: {paused: true}}", quiet},
	} {
		if _, err := load(t, story[0], story[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestARecordingThatIsMissingIsAMistakeAndNoFailure(t *testing.T) {
	file, err := load(t, "{recording: absent.jsonl}", "{at: 1m, expect: []}")
	must(t, err)
	if _, err := file.Run(nil); err == nil || !strings.Contains(err.Error(), "rules_test.yaml:4:") {
		t.Errorf("it gives %v", err)
	}
}

func TestFindFilesLeavesOutRulesAndWhatIsHidden(t *testing.T) {
	dir := filepath.Join(t.TempDir(), ".named")
	for _, name := range []string{"a.yaml", ".b_test.yaml", ".git/c_test.yaml"} {
		write(t, filepath.Join(dir, name), "")
	}
	tests := []string{write(t, filepath.Join(dir, "a_test.yaml"), ""), write(t, filepath.Join(dir, "deep", "B_TEST.YML"), "")}
	for path, want := range map[string][]string{dir: tests, tests[0]: tests[:1], filepath.Join(dir, "a.yaml"): nil} {
		if got, err := FindFiles(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s has %q, %v", path, got, err)
		}
	}
}
