package web

import (
	_ "embed" // for runbookPage
	"io"
	"net/http"
)

// runbookPage is docs/on-call/runbook.md, as a test of cmd/lagwatch renders it.
//
//go:embed runbook.html
var runbookPage string

func runbook(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, runbookPage) // it fails only if the client has gone
}
