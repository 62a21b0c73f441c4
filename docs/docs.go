// Package docs holds the part of the manual that the binary serves.
package docs

import "embed"

// Schemas has the JSON Schema of each kind of file.
//
//go:embed schemas/*.json
var Schemas embed.FS

// Runbook is Markdown, with a section for each cause.
//
//go:embed on-call/runbook.md
var Runbook string
