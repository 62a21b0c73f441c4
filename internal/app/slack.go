package app

import (
	"context"
	"strings"

	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/slack/slackapp"
	"lagwatch/offsets"
)

// slackBots lists them in the order of their files.
func (r receivers) slackBots() (bots []slackapp.Receiver) {
	for _, name := range r.routing.Receivers {
		if bot := r.opened[name].Bot; bot != nil {
			bots = append(bots, slackapp.Receiver{Name: name, Team: policy.TeamOf(name), Bot: bot})
		}
	}
	return bots
}

// A BotExamination is what the doctor found of one Slack bot.
type BotExamination struct {
	Receiver string            `json:"receiver"`
	Findings []offsets.Finding `json:"findings"`
}

// ExamineSlackBots checks each Slack bot of a config. It sends no message. The list is never nil.
func ExamineSlackBots(ctx context.Context, file *config.File) []BotExamination {
	all := []BotExamination{}
	opened, openErr := file.OpenReceivers(dispatch.ScratchNotes)
	for _, r := range file.Receivers {
		if r.Slack == nil || r.Slack.Channel == "" {
			continue
		}
		findings := settingsFindings(r.Name, openErr)
		if len(findings) == 0 {
			findings = slackapp.Examine(ctx, opened[r.Name].Bot)
		}
		all = append(all, BotExamination{Receiver: r.Name, Findings: findings})
	}
	return all
}

// settingsFindings picks one receiver's problems from those of opening them all.
func settingsFindings(receiver string, openErr error) (findings []offsets.Finding) {
	for _, problem := range yamldoc.Problems(openErr) {
		if detail, isOwn := strings.CutPrefix(problem.Message, "receiver "+receiver+": "); isOwn {
			findings = append(findings, offsets.Finding{Check: "settings", Verdict: offsets.Failed, Detail: detail})
		}
	}
	return findings
}
