package web

import (
	"bytes"
	"net/http"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"lagwatch/docs"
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

var runbookPage = sync.OnceValue(func() []byte {
	page := bytes.NewBufferString(runbookHead)
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	anchors := parser.WithContext(parser.NewContext(parser.WithIDs(causeAnchors{})))
	_ = markdown.Convert([]byte(docs.Runbook), page, anchors) // writing to a buffer cannot fail
	return page.Bytes()
})

func runbook(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(runbookPage()) // it fails only if the client has gone
}
