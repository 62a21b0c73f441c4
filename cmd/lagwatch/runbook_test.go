package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"lagwatch/engine/diagnose"
)

const runbookHead = `<!doctype html><html lang="en"><meta charset="utf-8">` +
	`<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Runbook · lagwatch</title><link rel="icon" href="ui/icon.svg"><link rel="stylesheet" href="ui/style.css">
<body class="prose"><a href="./">Dashboard</a>`

// causeAnchors keeps a heading's underscores, so that its anchor is the cause's name, as on GitHub.
type causeAnchors struct{}

func (causeAnchors) Generate(heading []byte, _ ast.NodeKind) []byte {
	return bytes.ReplaceAll(bytes.ToLower(heading), []byte(" "), []byte("-"))
}

func (causeAnchors) Put([]byte) {}

func readRunbook(t *testing.T) []byte {
	text, err := os.ReadFile("../../docs/on-call/runbook.md")
	must(t, err)
	return text
}

func TestTheServedRunbookIsTheManuals(t *testing.T) {
	page := bytes.NewBufferString(runbookHead)
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	anchors := parser.WithContext(parser.NewContext(parser.WithIDs(causeAnchors{})))
	must(t, markdown.Convert(readRunbook(t), page, anchors))
	checkGenerated(t, "internal/api/web/runbook.html", `(?s)^.*$`, page.String())
}

func TestTheRunbookHasTheSectionOfEachCause(t *testing.T) {
	for _, cause := range diagnose.Causes() {
		// The heading is the bare name, because alerts link to its anchor.
		section := `(?m)^### ` + cause.String() + `\n\n([^#\n].*\n)+`
		if cause != diagnose.None && cause.String() != "unknown" {
			section += `\n1\. `
		}
		if !regexp.MustCompile(section).Match(readRunbook(t)) {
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
