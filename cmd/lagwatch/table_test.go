package main

import (
	"strings"
	"testing"
)

func TestOneLongNameDoesNotWidenEveryRow(t *testing.T) {
	var out strings.Builder
	long := strings.Repeat("x", 30_000)
	must(t, printTable(&out, [][]string{{"GROUP", "LAG"}, {long, "1"}, {"a", "2"}}))
	if want := "GROUP  LAG\n" + long + "  1\na      2\n"; out.String() != want {
		t.Errorf("it printed %d bytes, and not %d", out.Len(), len(want))
	}
}
