package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

const updateCommand = "go test ./cmd/lagwatch -short -update"

func TestTheManualListsTheCatalogue(t *testing.T) {
	var table strings.Builder
	if err := printSignals(&table, "markdown"); err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, "docs/reference/signals.md", `(?m)^\| signal \| unit .*\n(\|.*\n)*`, table.String())
}

// checkGenerated fails unless the one part of a page that matches a pattern is the wanted text.
// With -update, it rewrites that part. Tests that share a page must therefore not run in parallel.
func checkGenerated(t *testing.T, page, pattern, want string) {
	t.Helper()
	path := "../../" + page
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)

	parts := regexp.MustCompile(pattern).FindAllStringIndex(text, -1)
	if len(parts) != 1 {
		t.Fatalf("%s has %d parts that match %s, and must have one", page, len(parts), pattern)
	}
	from, to := parts[0][0], parts[0][1]
	if text[from:to] == want {
		return
	}
	if !*update {
		t.Fatalf("%s differs from the code; run: %s", page, updateCommand)
	}
	if err := os.WriteFile(path, []byte(text[:from]+want+text[to:]), 0o600); err != nil {
		t.Fatal(err)
	}
}
