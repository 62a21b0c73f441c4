package slack

import (
	"fmt"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/notifiers"
)

// Slack's limits on text, in characters. Those for sections and fields leave room for lagwatch's own markup.
const (
	maxHeader  = 150
	maxSection = 2900
	maxField   = 1900
)

var icons = map[string]string{"critical": "🔴", "warning": "🟠", "info": "🔵", "resolved": "✅"}

// A post is a formatted message, for an incoming webhook or a bot.
type post struct {
	text   string           // what a phone's notification shows
	blocks []slackapi.Block // none in a plainer form, so that Slack shows the text
}

// textOnly gives a post that has no blocks. Slack takes the text of an edit only up to 4,000 bytes, mentions included.
func textOnly(text string) post {
	const longestText = 3300 // bytes
	for limit := maxSection; ; limit = limit * 3 / 4 {
		if inert := Inert(text, limit); len(inert) <= longestText {
			return post{text: inert}
		}
	}
}

func (p post) withBlocks(blocks []slackapi.Block) post {
	return post{text: p.text, blocks: blocks}
}

func postOf(m notifiers.Message) post {
	text := m.Text()
	if m.Form != notifiers.FullForm {
		return textOnly(text.Plain())
	}

	title := fmt.Sprintf("%s %s: %s", icons[text.State], strings.ToUpper(text.State), text.Headline)

	blocks := []slackapi.Block{slackapi.NewHeaderBlock(Plain(title, maxHeader))}
	if text.Description != "" {
		blocks = append(blocks, plainSection(text.Description))
	}
	blocks = append(blocks, factsSection(text.Facts, m.Onset))
	if text.NextStep != "" {
		blocks = append(blocks, MarkupSection("*Next step*\n"+Inert(text.NextStep, maxSection)))
	}
	for _, command := range text.Commands {
		blocks = append(blocks, MarkupSection("*"+command.Name+"*\n"+codeBlock(command.Value)))
	}

	blocks = appendLinks(blocks, linkMarkup(m.Link(), "Dashboard"), linkMarkup(text.Runbook, "Runbook"))

	if len(text.Others) > 0 {
		blocks = append(blocks, plainSection("Also:\n"+strings.Join(text.Others, "\n")))
	}
	footer := "lagwatch rule " + m.Alerts[0].Labels["alertname"]
	if text.Incident != "" {
		footer += ", incident " + text.Incident
	}
	footer = strings.TrimSpace(footer + ". " + text.Note)
	blocks = append(blocks, slackapi.NewContextBlock("", Plain(footer, maxField)))

	notification := strings.TrimSpace(title + ". " + text.Description)
	return textOnly(notification).withBlocks(blocks)
}

// appendLinks adds one section with the links that are not empty, if there are any.
func appendLinks(blocks []slackapi.Block, links ...string) []slackapi.Block {
	links = slices.DeleteFunc(links, func(link string) bool { return link == "" })
	if len(links) == 0 {
		return blocks
	}
	return append(blocks, MarkupSection(strings.Join(links, " · ")))
}

func factsSection(facts []notifiers.Fact, since time.Time) slackapi.Block {
	var fields []*slackapi.TextBlockObject
	for _, f := range facts {
		fields = append(fields, markup("*"+f.Name+"*\n"+Inert(f.Value, maxField)))
	}

	fields = append(fields, markup("*Since*\n"+Date(since)))
	return slackapi.NewSectionBlock(nil, fields, nil)
}

func (p post) options() []slackapi.MsgOption {
	return []slackapi.MsgOption{
		slackapi.MsgOptionText(p.text, false),
		slackapi.MsgOptionBlocks(p.blocks...),
		slackapi.MsgOptionDisableLinkUnfurl(),
	}
}
