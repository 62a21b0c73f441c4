package shell

import (
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"lagwatch/internal/kafka/kafkatest"
)

func FuzzAShellGivesLagwatchTheGroupThatWasMeant(f *testing.F) {
	for _, seed := range []string{"billing", "a b", "a  b", " a", "--execute", "a'b", `a\`, "`id`", "$(id)", "a\nid", "*", "~", "!!", "größe", "100%", "a+b", "\x1b[2J", "a’b"} {
		f.Add(seed)
	}
	sh := kafkatest.Need(f, kafkatest.Shell)
	f.Fuzz(func(t *testing.T, group string) {
		if group == "" || len(group) > 1000 {
			t.Skip()
		}
		command := OnGroup("peek", group, "--tls")
		if strings.ContainsFunc(command, func(r rune) bool { return r < ' ' || r > '~' || r == '`' }) || strings.Contains(command, "  ") {
			t.Fatalf("a chat service could change %q", command)
		}
		out, err := exec.Command(sh, "-c", `lagwatch() { printf '%s\n' "$@"; }; `+command).Output()
		got, _ := strings.CutSuffix(strings.TrimPrefix(string(out), "peek\n"), "\n--tls\n")
		got, isEscaped := strings.CutPrefix(got, "--"+EscapedFlag+"\n")
		isFlag := strings.HasPrefix(got, "-")
		if isEscaped {
			got, _ = url.PathUnescape(got)
		}
		if err != nil || got != group || isFlag {
			t.Errorf("%s gave %q: %v", command, out, err)
		}
	})
}
