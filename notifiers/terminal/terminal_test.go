package terminal

import (
	"bytes"
	"strings"
	"testing"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

func printed(t *testing.T, m notifiers.Message) []byte {
	var out bytes.Buffer
	if err := New(&out, false).Notify(t.Context(), notifiers.NoGate{}, m); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestWhatIsPrinted(t *testing.T) {
	story := notifiertest.Story()
	notifiertest.Golden(t, "terminal.golden", append(printed(t, story[0]), printed(t, story[1])...))
}

func TestTheTerminalKeepsNamesAsText(t *testing.T) {
	if out := string(printed(t, notifiertest.Hostile())); strings.ContainsAny(out, "\x1b\r\u202e") || !strings.Contains(out, `\x1b[2J`) {
		t.Errorf("%.300q", out)
	}
}

func TestTheTerminalLinksToTheDashboard(t *testing.T) {
	m := notifiertest.NewMessage("a b&c", notifiers.Opened, "+C")
	m.ExternalURL = "https://lagwatch.example.com"
	want := "  Dashboard  https://lagwatch.example.com/#/group?cluster=" + m.Cluster + "&group=a+b%26c\n"
	if out := string(printed(t, m)); !strings.Contains(out, want) {
		t.Errorf("want %q in:\n%s", want, out)
	}
}
