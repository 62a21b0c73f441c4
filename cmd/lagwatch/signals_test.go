package main

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualListsTheCatalogue(t *testing.T) {
	const page = "../../docs/signals.md"
	var table strings.Builder
	manual, err := os.ReadFile(page)
	if err != nil || printSignals(&table, "markdown") != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`(?m)^\| signal \| unit .*\n(\|.*\n)*`).ReplaceAllLiteralString(string(manual), table.String())
	if flag.Lookup("update").Value.String() == "true" {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if want != string(manual) || !strings.Contains(want, table.String()) {
		t.Error("docs/signals.md differs from the catalogue; run this test with -update")
	}
}
