package slack

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lagwatch/notifiers"
	"lagwatch/rules"
)

// Mentions says whom Slack pings when an incident opens at a severity, or rises to it:
// @here, @channel, a user's id such as U012AB3CD, or a user group's such as S012AB3CD.
type Mentions map[rules.Severity][]string

var idSyntax = regexp.MustCompile(`^[UWS][A-Z\d]{2,20}$`)

const maxMentions = 20

// mention returns Slack's markup for a mention, or "" if name cannot be mentioned.
func mention(name string) string {
	name = strings.Trim(name, "<!@>")
	id := strings.TrimPrefix(name, "subteam^") // subteam is Slack's word for a user group
	switch {
	case name == "here" || name == "channel":
		return "<!" + name + ">"
	case !idSyntax.MatchString(id):
		return ""
	case name[0] == 'S' || name[0] == 's':
		return "<!subteam^" + id + ">"
	default:
		return "<@" + name + ">"
	}
}

func (m Mentions) check() error {
	for severity, names := range m {
		if len(names) > maxMentions {
			return fmt.Errorf("more than %d mentions for %s; use a user group", maxMentions, severity)
		}
		for _, name := range names {
			if mention(name) == "" {
				//nolint:staticcheck // the error starts with a capital because Slack is a name
				return fmt.Errorf(`Slack cannot mention %.40q; write "@here", "@channel", `+
					`or the id of a user or user group, such as U012AB3CD`, name)
			}
		}
	}
	return nil
}

// of returns whom to mention in a message.
func (m Mentions) of(message notifiers.Message) []string {
	if !message.OpensOrEscalates() {
		return nil
	}
	return m[message.Alerts[0].Severity]
}

// mentioning returns a copy of the post with the mentions added below its header.
func (p post) mentioning(names []string) post {
	if len(names) == 0 {
		return p
	}

	mentions := make([]string, len(names))
	for i, name := range names {
		mentions[i] = mention(name)
	}
	line := strings.Join(mentions, " ")
	p.text = line + " " + p.text
	if len(p.blocks) > 0 {
		p.blocks = slices.Insert(slices.Clone(p.blocks), 1, MarkupSection(line))
	}
	return p
}
