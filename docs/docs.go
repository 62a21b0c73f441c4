// Package docs holds the part of the manual that the binary prints.
package docs

import "embed"

// Schemas has the JSON Schema of each kind of file.
//
//go:embed schemas/*.json
var Schemas embed.FS
