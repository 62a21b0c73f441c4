package silence_test

import (
	"testing"

	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/silence"
)

func TestMatchers(t *testing.T) {
	labels := map[string]string{"group": `a "b"`, "team": "data"}
	for text, want := range map[string]bool{
		`team=data`: true, ` team = "data" `: true, `team!=data`: false, `team=~da`: false, `team=~"da.*"`: true, `team!~x|data`: false,
		`group="a \"b\""`: true, `topic=`: true, `topic!=x`: true,
	} {
		m := notifiertest.Matchers(t, text)
		if again := notifiertest.Matchers(t, m[0].String()); silence.MatchesAll(m, labels) != want || silence.MatchesAll(again, labels) != want {
			t.Errorf("%s should be %v", text, want)
		}
	}
}
