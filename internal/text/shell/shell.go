// Package shell writes commands that people paste into a terminal.
package shell

import (
	"net/url"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"lagwatch/internal/text/human"
)

// EscapedFlag says that a command's group is percent-encoded.
const EscapedFlag = "escaped"

// quotable matches the ids that mean the same between single quotes in every shell, cannot be taken for a flag, and survive
// a chat service: printable ASCII with single spaces, and without ', \ and `.
var quotable = regexp.MustCompile(`^[!-&(-,.-\[\]-_a-~]( ?[!-&(-\[\]-_a-~])*$`)

// Command gives one line, in which no argument can run anything.
func Command(args ...string) string { return human.Printable(shellescape.QuoteCommand(args)) }

// OnGroup gives one of lagwatch's commands. Any client can choose a group's id, so one that quotes cannot tame is percent-encoded.
func OnGroup(verb, group string, flags ...string) string {
	args := []string{"lagwatch", verb, group}
	if !quotable.MatchString(group) {
		encoded := strings.NewReplacer("+", "%20", "-", "%2D", "~", "%7E").Replace(url.QueryEscape(group))
		args = []string{"lagwatch", verb, "--" + EscapedFlag, encoded}
	}
	return Command(append(args, flags...)...)
}
