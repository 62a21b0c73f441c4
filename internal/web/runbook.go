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

const runbookHead = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>lagwatch runbook</title><style>
:root{color-scheme:light dark}body{font:16px/1.5 system-ui,sans-serif;max-width:50rem;margin:auto;padding:1rem}
pre,table{display:block;overflow-x:auto}td,th{padding:.2rem .6rem;text-align:left;vertical-align:top}:target{text-decoration:underline}
</style>`

// causeAnchors keeps a heading's underscores, so that its anchor is the cause's name, as on GitHub.
type causeAnchors struct{}

func (causeAnchors) Generate(heading []byte, _ ast.NodeKind) []byte {
	return bytes.ReplaceAll(bytes.ToLower(heading), []byte(" "), []byte("-"))
}

func (causeAnchors) Put([]byte) {}

var runbookPage = sync.OnceValue(func() []byte {
	page := bytes.NewBufferString(runbookHead)
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	_ = markdown.Convert([]byte(docs.Runbook), page, parser.WithContext(parser.NewContext(parser.WithIDs(causeAnchors{})))) // a buffer cannot fail
	return page.Bytes()
})

func runbook(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_, _ = w.Write(runbookPage()) // it fails only if the client has gone
}
