package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lagwatch/engine/diagnose"
)

func TestTheRunbookHasTheSectionOfEachCause(t *testing.T) {
	var sections strings.Builder
	sections.WriteString("## Causes\n\n")
	sections.WriteString("<!-- This section is generated from engine/diagnose/causes.go by: " + updateCommand + " -->\n\n")

	// "none" comes last, because it is the section that a reader is least likely to want.
	for _, cause := range slices.Concat(diagnose.Causes()[1:], []diagnose.Cause{diagnose.None}) {
		runbook := cause.Runbook()
		// The heading is the bare name, because alerts link to its anchor.
		fmt.Fprintf(&sections, "### %s\n\n%s\n\n", cause, wrapMarkdown("", runbook.Summary))
		for i, step := range runbook.Steps {
			fmt.Fprintln(&sections, wrapMarkdown(fmt.Sprint(i+1, ". "), step))
		}
		if len(runbook.Steps) > 0 {
			sections.WriteString("\n")
		}
	}
	checkGenerated(t, "docs/on-call/runbook.md", `(?ms)^## Causes\n.*?^## `, sections.String()+"## ")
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

// wrapMarkdown breaks a paragraph or a list item into lines. It never breaks a code span, so that a command
// can be copied from the file.
func wrapMarkdown(marker, text string) string {
	const width = 120

	var words []string
	for word := range strings.FieldsSeq(text) {
		if last := len(words) - 1; last >= 0 && strings.Count(words[last], "`")%2 == 1 {
			words[last] += " " + word
		} else {
			words = append(words, word)
		}
	}

	lines := []string{marker + words[0]}
	for _, word := range words[1:] {
		if last := len(lines) - 1; len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, strings.Repeat(" ", len(marker))+word)
		}
	}
	return strings.Join(lines, "\n")
}
