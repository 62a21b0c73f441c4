package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"lagwatch/engine/measure"
	builtin "lagwatch/rules.d"
)

// Each file in testdata/contract lists what users may depend on. -update adds lines, and never removes one.
func TestNoPromiseIsBroken(t *testing.T) {
	for name, promises := range map[string]func(*testing.T) []string{
		"flags": flagPromises, "files": filePromises, "signals": signalPromises, "output": outputPromises,
		"http": httpPromises, "metrics": metricPromises, "formats": formatPromises,
	} {
		t.Run(name, func(t *testing.T) {
			path, kept := "testdata/contract/"+name+".txt", promises(t)
			text, err := os.ReadFile(path)
			must(t, err)
			promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
			for _, line := range promised {
				if !slices.Contains(kept, line) {
					t.Errorf("a release promised: %s", line)
				}
			}
			all := slices.Compact(slices.Sorted(slices.Values(append(kept, promised...))))
			if *update {
				writeFile(t, path, strings.Join(all, "\n")+"\n")
			} else if added := slices.DeleteFunc(all, func(line string) bool { return slices.Contains(promised, line) }); len(added) > 0 {
				t.Errorf("to promise these too, run this test with -update:\n%s", strings.Join(added, "\n"))
			}
		})
	}
}

func flagPromises(*testing.T) (lines []string) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		lines = append(lines, cmd.CommandPath())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			for kind := range strings.SplitSeq(f.Value.Type(), "|") { // each choice is a promise of its own
				lines = append(lines, fmt.Sprintf("%s --%s %s, by default %q", cmd.CommandPath(), f.Name, kind, f.DefValue))
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand())
	return lines
}

// schemaFacts gives a line for each fact of a JSON Schema or an OpenAPI file, leaving out the prose.
func schemaFacts(path string, node any) (lines []string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			if fields, is := item.(map[string]any); is && fields["name"] != nil {
				lines = append(lines, schemaFacts(fmt.Sprint(path, ".", fields["name"]), item)...)
			} else {
				lines = append(lines, schemaFacts(path, item)...)
			}
		}
	case map[string]any:
		required, _ := node["required"].([]any)
		for key, value := range node {
			_, isText := value.(string)
			switch {
			case key == "properties":
				lines = append(lines, propertyFacts(path, value.(map[string]any), required)...)
			case key == "required" && required != nil: // propertyFacts has listed these
			case isText && slices.Contains([]string{"description", "summary", "title", "$schema", "$id"}, key):
			default:
				lines = append(lines, schemaFacts(path+" "+key, value)...)
			}
		}
	default:
		lines = append(lines, fmt.Sprint(path, " ", node))
	}
	return lines
}

func propertyFacts(path string, properties map[string]any, required []any) (lines []string) {
	for name, property := range properties {
		need := " optional"
		if slices.Contains(required, any(name)) {
			need = " required"
		}
		lines = append(lines, path+"."+name+need)
		lines = append(lines, schemaFacts(path+"."+name, property)...)
	}
	return lines
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func filePromises(t *testing.T) (lines []string) {
	for _, kind := range []string{"config", "rules", "tests"} {
		lines = append(lines, schemaFacts(kind, decode(t, schemaText(t, kind)))...)
	}
	return slices.DeleteFunc(lines, func(line string) bool { // these may loosen
		return strings.HasSuffix(line, " additionalProperties false") || strings.HasSuffix(line, " required")
	})
}

func httpPromises(t *testing.T) []string {
	var doc map[string]any
	text, err := os.ReadFile("../../docs/openapi.yaml") // internal/api/web holds the server to it
	must(t, err)
	must(t, yaml.Unmarshal(text, &doc))
	return append(schemaFacts("path", doc["paths"]), schemaFacts("component", doc["components"])...)
}

func signalPromises(t *testing.T) (lines []string) {
	for _, s := range signalEntries() {
		for _, fact := range slices.Concat([]string{s.Unit}, s.Scopes, s.Values) {
			lines = append(lines, s.Name+" "+fact)
		}
	}
	shipped, err := builtin.Rules(measure.Catalogue)
	must(t, err)
	for _, rule := range shipped {
		lines = append(lines, fmt.Sprint("built-in ", rule.Name, " ", rule.Scope, " ", rule.Severity))
	}
	return lines
}

// shape gives the path and type of each value in some JSON.
func shape(path string, value any) (lines []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			lines = append(lines, shape(path+"[]", item)...)
		}
	case map[string]any:
		for key, item := range value {
			lines = append(lines, shape(path+"."+key, item)...)
		}
	case nil:
	default:
		lines = append(lines, fmt.Sprintf("%s %T", path, value))
	}
	return lines
}

func outputPromises(t *testing.T) (lines []string) {
	const shop = "../../internal/app/demo/shop.jsonl.gz"
	for name, args := range map[string][]string{
		"webhook": {"replay", shop, "--external-url", "https://lagwatch.example.com"},
		"summary": {"replay", shop, "--summary"},
		"compare": {"replay", shop, "--compare", "../../docs/examples/cookbook", "--no-builtin-rules", "--rules", "../../rules.d"},
		"check":   {"check", "--config", "../../docs/examples/lagwatch.yaml", "--route", "group=order-api"},
		"test":    {"test", "../../docs/examples/cookbook"},
		"signals": {"signals"},
	} {
		for line := range strings.Lines(output(t, lagwatch(append(args, "--output", "json")...))) {
			lines = append(lines, shape(name, decode(t, line))...)
		}
	}
	return lines
}

var labelValue = regexp.MustCompile(`="(?:[^"\\]|\\.)*"| \S+$`)

// metricPromises plays the demo. Its recording has no max.poll.interval.ms, so internal/api/web holds the name of that metric.
func metricPromises(t *testing.T) (lines []string) {
	resp, err := http.Get("http://" + startDemo(t, "--speed", "100000", "--partition-metrics", "--kafka-exporter-metrics", "--kafka-lag-exporter-metrics") + "/metrics")
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	for line := range strings.SplitSeq(string(text), "\n") {
		if line, isType := strings.CutPrefix(line, "# TYPE "); strings.HasPrefix(line, "lagwatch_") || strings.HasPrefix(line, "kafka_") {
			if !isType {
				line = labelValue.ReplaceAllString(line, "")
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// formatPromises keeps what a release stored from being made anew. Each package's tests open its own.
func formatPromises(t *testing.T) (lines []string) {
	for _, path := range []string{
		"internal/dispatch/testdata/format1.db.gz",
		"internal/dispatch/testdata/format1-diagnosis.db.gz",
		"internal/dispatch/testdata/format1-envelopes.db.gz",
		"internal/dispatch/testdata/format1-links.db.gz",
		"internal/dispatch/testdata/format1-owners.db.gz",
		"internal/dispatch/testdata/format1-copy.db.gz",
		"internal/dispatch/testdata/format1-storm.db.gz",
		"internal/dispatch/testdata/format1-acceptances.db.gz",
		"internal/dispatch/testdata/format1-firings.db.gz",
		"internal/dispatch/testdata/format1-past/habit.jsonl",
		"internal/dispatch/testdata/format1-past/history/minutes-8d9001d32c6a_2026-12-29",
		"internal/dispatch/testdata/format1-past/history/quarters-8d9001d32c6a_2026-12-29",
		"internal/dispatch/testdata/format1-past/incidents/notes1_2026-12-29",
		"internal/dispatch/testdata/format1-past/incidents/summaries1_2026-12-29",
		"internal/dispatch/testdata/format1-past/state.db.gz",
		"internal/replica/testdata/format1.batch",
		"internal/replica/testdata/format1-stamps.batch",
		"notifiers/slack/slackapp/testdata/format1-pages.db.gz",
		"offsets/recording/testdata/format1.jsonl",
		"offsets/recording/testdata/format1-scraped.jsonl",
		"rules.d/testdata/habits-estimates.json",
		"rules.d/testdata/habits-format1.json",
	} {
		data, err := os.ReadFile("../../" + path)
		must(t, err)
		lines = append(lines, fmt.Sprintf("%s %x", path, sha256.Sum256(data)))
	}
	return lines
}
