package slackapp

import (
	"errors"
	"regexp"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers/slack"
	"lagwatch/notifiers/webclient"
)

const (
	firstPause   = 2 * time.Second
	longestPause = 2 * time.Minute
)

// A setback is a run of failures of one job. Its zero value is a job that works.
type setback struct {
	pause time.Duration
	until time.Time
}

// note starts a pause that is twice as long as the last. It is true of the first failure of a run, which alone is logged.
func (s *setback) note(now time.Time) (isFirst bool) {
	isFirst = s.pause == 0
	s.pause = min(max(firstPause, 2*s.pause), longestPause)
	s.until = now.Add(s.pause)
	return isFirst
}

func (s *setback) clear() { *s = setback{} }

func (s *setback) isPaused(now time.Time) bool { return now.Before(s.until) }

// credential matches Slack's tokens, and the addresses of sockets and uploads, which hold tickets.
var credential = regexp.MustCompile(`(?i)xox[a-z]\S*|xapp-\S*|\w+://\S*|"[^"]*"`)

// slackCode gives the code with which Slack refused a request. It is "" for any other failure.
func slackCode(err error) string {
	refused, isRefusal := errors.AsType[slackapi.SlackErrorResponse](err)
	switch {
	case !isRefusal:
		return ""
	case slack.IsCode(refused.Err):
		return refused.Err
	default:
		return "an unknown error"
	}
}

// describe words an error of slack-go's so that it holds no secret.
func describe(err error) string {
	if code := slackCode(err); code != "" {
		return "Slack refused it: " + code
	}
	return human.Shorten(credential.ReplaceAllString(webclient.WithoutURL(err).Error(), "…"), 300)
}
