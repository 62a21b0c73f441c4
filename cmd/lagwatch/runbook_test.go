package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"lagwatch/docs"
	"lagwatch/engine/diagnose"
)

func TestTheRunbookHasTheSectionOfEachCause(t *testing.T) {
	for _, cause := range diagnose.Causes() {
		// The heading is the bare name, because alerts link to its anchor.
		section := `(?m)^### ` + cause.String() + `\n\n([^#\n].*\n)+`
		if cause != diagnose.None && cause.String() != "unknown" {
			section += `\n1\. `
		}
		if !regexp.MustCompile(section).MatchString(docs.Runbook) {
			t.Errorf("the runbook needs a section for %s, with a summary and numbered steps", cause)
		}
	}
}

func TestTheManualListsTheCauses(t *testing.T) {
	var table strings.Builder
	table.WriteString("| cause | evidence |\n|---|---|\n")
	for _, cause := range diagnose.Causes() {
		if cause != diagnose.None {
			fmt.Fprintf(&table, "| `%s` | %s |\n", cause, cause.Evidence())
		}
	}
	checkGenerated(t, "docs/on-call/causes.md", `(?m)^\| cause \| evidence .*\n(\|.*\n)*`, table.String())
}
