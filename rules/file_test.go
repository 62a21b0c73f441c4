package rules

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const fullRule = `# Zahlungsverkehr – „kritisch“
rules:
  - alert: PaymentsBehind
    scope: partition
    match: {group: "order-.*", topic: payments}
    exclude: {group: order-test}
    expr: lag_time > 1m && lag > 1k
    for: 30s
    clear: lag_time < 20s
    keep_firing_for: 1m
    severity: critical
    labels: {team: payments, tier: 1}
    annotations:
      summary: "{{ .group }} of {{ .team }} is behind on {{ .topic }}"
      description: |
        {{ printf "%.0f" .lag }} records{{ if eq .cause "stalled" }}, and stalled{{ end }}
`

func parseOne(t *testing.T, text string) *Rule {
	t.Helper()
	rules, err := Parse("r.yaml", []byte(text), signals)
	if err != nil || len(rules) != 1 {
		t.Fatalf("%d rules, %v", len(rules), err)
	}
	return rules[0]
}

func TestARuleFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullRule)
	for name, text := range map[string]string{
		"clean": fullRule, "byte-order mark": "\uFEFF" + fullRule, "UTF-16": utf16,
		"CRLF":             strings.ReplaceAll(fullRule, "\n", "\r\n"),
		"no-break spaces":  strings.ReplaceAll(fullRule, " ", "\u00a0"),
		"trailing spaces":  strings.ReplaceAll(fullRule, "\n", "  \n"),
		"document markers": "---\n---\n" + fullRule + "...\n",
	} {
		t.Run(name, func(t *testing.T) {
			r := parseOne(t, text)
			got := fmt.Sprint(r.Name, " ", r.Scope, r.Severity, r.For, r.KeepFiringFor, r.Labels, r.Expr, r.Clear)
			if want := "PaymentsBehind partition critical 30s 1m0s map[team:payments tier:1] lag_time > 1m && lag > 1k lag_time < 20s"; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			annotations := r.Annotate(map[string]any{"group": "g", "topic": "t", "team": "payments", "lag": 12.0, "cause": "stalled"})
			want := map[string]string{"summary": "g of payments is behind on t", "description": "12 records, and stalled"}
			if !maps.Equal(annotations, want) {
				t.Errorf("annotations %q", annotations)
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	r := parseOne(t, "rules: [{alert: A, expr: lag > 1, labels: , for: 0}]")
	if r.Scope != Group || r.Severity != Warning || r.For != 0 || r.Clear != nil || !r.Applies("c", "any", "") {
		t.Errorf("%+v", r)
	}
	for _, empty := range []string{"", "# later\n", "rules:\n", "rules: []"} {
		if rules, err := Parse("r.yaml", []byte(empty), signals); len(rules) > 0 || err != nil {
			t.Errorf("%q gave %v, %v", empty, rules, err)
		}
	}
}

func TestAnchorsAndMergesShareSettings(t *testing.T) {
	rules, err := Parse("r.yaml", []byte(`rules:
  - &base {alert: A, expr: lag > 1, for: 2d, labels: &team {team: x}}
  - {<<: *base, alert: B, labels: {<<: [*team], tier: "2"}}`), signals)
	if err != nil || rules[1].Name != "B" || rules[1].For != 48*time.Hour || len(rules[1].Labels) != 2 {
		t.Errorf("%+v, %v", rules, err)
	}
}

func TestPatternsAreAnchored(t *testing.T) {
	r := parseOne(t, fullRule)
	for subject, want := range map[[2]string]bool{
		{"order-eu", "payments"}: true, {"order-test-2", "payments"}: true, {"order-test", "payments"}: false,
		{"my-order-eu", "payments"}: false, {"order-eu", "payments-dlq"}: false,
	} {
		if r.Applies("prod", subject[0], subject[1]) != want {
			t.Errorf("%v: want %v", subject, want)
		}
	}
}

func TestABadRuleNamesThePlaceAndTheFix(t *testing.T) {
	const a = "rules:\n  - alert: A\n    "
	const ok = a + "expr: lag > 1\n    "
	for _, test := range [][2]string{
		{a + "expr: lag_time > 60", `r.yaml:3:22: rule A: lag_time is a time`},
		{a + `expr: '"é" != group && lagg > 1'`, `r.yaml:3:28: rule A: unknown signal "lagg"`},
		{a + "expr: |\n      lag > 1 &&\n        lagg > 1", `r.yaml:5:9: rule A: unknown signal`},
		{a + "expr: >-\n      lag > 1 &&\n      lagg > 1", `r.yaml:5:7: rule A: unknown signal`},
		{a + "expr: !known(lag)", `r.yaml:3:11: rule A: YAML takes a leading ! for a tag; put expr in quotes`},
		{a + "expr: ! known(lag)", `YAML takes a leading !`},
		{a + "exp: lag > 1", `r.yaml:3:5: unknown key "exp" in a rule; did you mean "expr"?`},
		{a + "for: 1m", `r.yaml:2:5: a rule needs a value for "expr"`},
		{ok + "expr: lag > 2", `r.yaml:4:5: "expr" is given twice`},
		{ok + "for: 30", `for is "30"; write a time of at most 30d with its unit`},
		{ok + "for: 31d", `at most 30d`},
		{ok + "scope: partitions", `unknown scope "partitions"; did you mean "partition"?`},
		{ok + "severity: page", `use one of info, warning, critical`},
		{ok + "match: {topic: t}", `match.topic needs a rule with a topic`},
		{a + "expr: 2 > 1\n    scope: log", `polls each topic that it matches, so say which`},
		{a + "expr: 2 > 1\n    scope: log\n    match: {topic: t, group: g}", `a log has no group; remove match.group`},
		{ok + "match: {group: '*'}", `a pattern is a regular expression`},
		{ok + "match: {group: 'a)|(b'}", `a pattern is a regular expression`},
		{ok + "match: {group: [a, b]}", `write several names as "orders|payments"`},
		{ok + "match: orders", `match must be written as key: value pairs`},
		{ok + "labels: {group: x}", `lagwatch sets "group" itself`},
		{ok + "labels: {severity: critical}", `move it beside "expr"`},
		{ok + "labels: {my-team: x}", `"my-team" cannot be among labels`},
		{ok + "labels: {who: '{{ .group }}'}", `labels are literal`},
		{ok + "annotations: {cause: x}", `lagwatch sets "cause" itself`},
		{ok + "annotations:\n      summary: {{ .group }}", `put it in quotes if it starts with {`},
		{ok + "annotations: {summary: 'at {{ .lag }}'}", `r.yaml:4:35: rule A: a summary may use labels only`},
		{ok + "annotations: {x: '{{ .gruop }}'}", `did you mean "group"?`},
		{ok + "annotations: {x: '{{ .topic }}'}", `a group has no topic`},
		{ok + "annotations: {x: '{{ .labels.group }}'}", `write {{ .group }}`},
		{ok + "annotations: {x: '{{ $labels.group }}'}", `write a label or signal as {{ .group }}`},
		{ok + "annotations: {x: '{{ range 999999999 }}{{ end }}'}", `but not range`},
		{ok + "\n  - {alert: A, expr: lag > 2}", `r.yaml:5:5: rule A is also defined at r.yaml:2:5`},
		{"rules: [{alert: LagwatchBlind, expr: lag > 1}]", `lagwatch's own alert`},
		{"rules: [{alert: 'a b', expr: lag > 1}]", `"a b" cannot name a rule`},
		{"groups: []", `this is a Prometheus rule file`},
		{"- alert: A", `a rule file starts with the line "rules:"`},
		{"rules:\n  alert: A", `rules must be a list`},
		{"rules:\n\t- alert: A", `r.yaml:2:1: not YAML`},
		{"rules:\n# caf\xe9", `r.yaml:2:1: the line is not UTF-8 text`},
		{strings.Repeat("#", 1<<20+1), `r.yaml: the file is larger than 1 MiB`},
	} {
		_, err := Parse("r.yaml", []byte(test[0]), signals)
		if err == nil || !strings.Contains(err.Error(), test[1]) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.200s\n got %v\nwant %s", test[0], err, test[1])
		}
	}
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, err := Parse("r.yaml", []byte("rules:\n- {alert: A, expr: lagg > 1 && lag > 1m}\n- {alert: B, expr: lag > 1, for: x}"), signals)
	if err == nil || strings.Count(err.Error(), "r.yaml:") != 3 {
		t.Errorf("got %v", err)
	}
}

func TestAnAnnotationThatFailsOrOverflowsStillGivesText(t *testing.T) {
	r := parseOne(t, `rules: [{alert: A, expr: lag > 1, annotations: {bad: '{{ gt .lag 1.0 }}', long: '{{ printf "%9000s" .group }}{{ .group }}'}}]`)
	got := r.Annotate(map[string]any{"group": strings.Repeat("é", 5000)})
	if !strings.HasPrefix(got["bad"], `{{ gt .lag 1.0 }} (`) || got["long"] == "" || len(got["long"]) > maxAnnotation {
		t.Errorf("bad: %q; long: %d bytes", got["bad"], len(got["long"]))
	}
}

func names(rules []*Rule) (names []string) {
	for _, r := range rules {
		names = append(names, r.Name)
	}
	return names
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	for file, rule := range map[string]string{"b.yml": "B", "a.yaml": "A", ".a.yaml": "A", "a_test.yaml": "A", "a.yaml~": "A", "notes.txt": "N"} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte("rules: [{alert: "+rule+", expr: lag > 1}]"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	in := func(file string) string { return filepath.Join(dir, file) }

	own, err := Load([]string{dir, in("a.yaml"), in("notes.txt")}, signals)
	if got := names(own); err != nil || !slices.Equal(got, []string{"A", "B", "N"}) {
		t.Fatalf("loaded %v, %v", got, err)
	}
	merged := Merge([]*Rule{{Name: "B"}, {Name: "Kept"}}, own)
	if got := names(merged); !slices.Equal(got, []string{"Kept", "A", "B", "N"}) || merged[2] != own[1] {
		t.Errorf("merged %v", got)
	}

	_, err = Load([]string{dir, in(".a.yaml"), in("missing.yaml")}, signals)
	for _, want := range []string{"missing.yaml: no such file or directory; give a rule file", "rule A is also defined at " + in("a.yaml")} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(fullRule))
	f.Add([]byte("rules: [&a {<<: *a, alert: A, expr: \"lag >\n 1\"}, *a]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		rules, err := Parse("r.yaml", data, signals)
		if err != nil && !strings.HasPrefix(err.Error(), "r.yaml:") {
			t.Errorf("the error does not name the place: %v", err)
		}
		for _, r := range rules {
			if r.Name == "" || r.Expr == nil {
				t.Errorf("a rule is incomplete: %+v", r)
			}
			r.Annotate(map[string]any{"group": "g"})
		}
	})
}

func TestALibraryKeepsEachFilesLastGoodVersion(t *testing.T) {
	dir, library := t.TempDir(), &Library{Catalogue: signals}
	for _, step := range []struct{ a, b, want, problem string }{
		{"A", "B", "A B", ""},
		{"'", "B2", "A B2", "a.yaml"},
		{"B2", "B2", "A B2", "a.yaml:1:9: rule B2 is also defined"},
		{"B2", "B3", "B2 B3", ""}, // it has moved
		{"B2", "", "B2", ""},
	} {
		for name, rule := range map[string]string{"a.yaml": step.a, "b.yaml": step.b} {
			err := os.WriteFile(filepath.Join(dir, name), []byte("rules: [{alert: "+rule+", expr: lag > 1}]"), 0o600)
			if rule == "" {
				err = os.Remove(filepath.Join(dir, name))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		rules, err := library.Load([]string{dir})
		if got := strings.Join(names(rules), " "); got != step.want || (err == nil) != (step.problem == "") || !strings.Contains(fmt.Sprint(err), step.problem) {
			t.Errorf("%+v: %s, %v", step, got, err)
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if rules, err := library.Load([]string{dir}); len(rules) != 1 || err == nil {
		t.Errorf("with the folder gone: %v, %v", names(rules), err)
	}
}
