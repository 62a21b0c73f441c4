package slack

import (
	"errors"
	"slices"

	slackapi "github.com/slack-go/slack"

	"lagwatch/notifiers"
	"lagwatch/notifiers/webclient"
)

var errThreadGone = errors.New("the incident's thread is gone")

// Error codes of Slack's Web API, by what to do about them. Any other code needs an operator.
var (
	transientCodes = []string{
		"ratelimited", "rate_limited", "service_unavailable", "request_timeout", "fatal_error", "internal_error",
		"team_added_to_org", "org_login_required", "update_failed", "external_channel_migrating",
	}
	rejectedCodes = []string{
		"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text",
		"too_many_attachments", "invalid_payload", "invalid_attachments",
	}
	// In a thread, these mean that the thread is gone: the config may name another channel by now.
	channelGoneCodes = []string{"channel_not_found", "not_in_channel", "is_archived", "is_inactive"}
	threadGoneCodes  = []string{
		"message_not_found", "cant_update_message", "edit_window_closed", "cannot_reply_to_message",
		"restricted_action_thread_locked", "restricted_action_non_threadable_channel",
	}
)

// IsCode reports whether some text is one of Slack's error codes, such as missing_scope. Nothing else in an answer may be shown.
func IsCode(text string) bool { return webclient.ErrorWord.MatchString(text) || text == "ratelimited" }

// classify classifies the failures that Slack's Web API reports in the body of an HTTP 200.
func classify(err error) error {
	var failed slackapi.SlackErrorResponse
	if !errors.As(err, &failed) {
		return webclient.WithoutURL(err)
	}

	refused := &notifiers.Error{Text: "Slack refused it"}
	if IsCode(failed.Err) {
		refused.Text += ": " + failed.Err
		refused.Word = failed.Err
	}
	switch {
	case slices.Contains(threadGoneCodes, failed.Err):
		return errThreadGone
	case slices.Contains(rejectedCodes, failed.Err):
		refused.Class = notifiers.Rejected
	case !slices.Contains(transientCodes, failed.Err):
		refused.Class = notifiers.NeedsOperator
		refused.Hint = "check the token, its scope chat:write, and that the app has joined the channel"
	}
	return refused
}

// inThread says what an error means for a request about an existing thread.
func inThread(err error) error {
	if refused, is := errors.AsType[*notifiers.Error](err); is && slices.Contains(channelGoneCodes, refused.Word) {
		return errThreadGone
	}
	return err
}
