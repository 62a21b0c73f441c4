// Package docs holds the part of the manual that the binary serves.
package docs

import _ "embed" // for Runbook

// Runbook is Markdown, with a section for each cause.
//
//go:embed on-call/runbook.md
var Runbook string
