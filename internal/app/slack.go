package app

import (
	"context"
	"slices"
	"strings"

	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/slack/slackapp"
	"lagwatch/offsets"
)

// configureSlack must come before the dispatcher gets the same receivers. A dry run has no bots among them, so it
// opens no connection, and takes no clicks from the lagwatch that pages.
func configureSlack(app *slackapp.App, all receivers) {
	if app == nil {
		return
	}
	list := slices.Clone(all.slack)
	for i := range list {
		list[i].Notifier = all.notifiers[list[i].Name]
	}
	app.Configure(list)
}

func slackReceivers(file *config.File) (list []slackapp.Receiver) {
	for _, r := range file.Receivers {
		if r.Slack != nil {
			appToken, _ := r.Slack.ReadAppToken() // opening the receiver reports its error
			list = append(list, slackapp.Receiver{Name: r.Name, AppToken: appToken, APIURL: r.Slack.APIURL})
		}
	}
	return list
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
			appToken, _ := r.Slack.ReadAppToken() // its error would be among the findings
			findings = slackapp.Examine(ctx, slackapp.Receiver{Name: r.Name, Notifier: opened[r.Name], AppToken: appToken}, r.Slack.Channel)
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
