// Package builtin holds the rules that ship in the binary. They are ordinary rule files, and each has its
// tests beside it in a file whose name ends in _test.yaml.
package builtin

import (
	"embed"
	"strings"

	"lagwatch/rules"
)

//go:embed *.yaml
var files embed.FS

// Rules loads the built-in rules against the engine's catalogue.
func Rules(catalogue rules.Catalogue) ([]*rules.Rule, error) {
	entries, err := files.ReadDir(".")
	if err != nil {
		return nil, err
	}
	var all []*rules.Rule
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "_test.yaml") {
			continue
		}
		data, err := files.ReadFile(entry.Name())
		if err != nil {
			return nil, err
		}
		parsed, err := rules.Parse("rules.d/"+entry.Name(), data, catalogue)
		if err != nil {
			return nil, err
		}
		for _, r := range parsed {
			r.Builtin = true
		}
		all = append(all, parsed...)
	}
	return all, nil
}
