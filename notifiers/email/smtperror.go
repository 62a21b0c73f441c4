package email

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"regexp"
	"strings"

	"lagwatch/notifiers"
)

const checkSender = "check that the server lets lagwatch send as the address in from, which may need a username and password"

var (
	errNotSMTP = errors.New("it does not answer in SMTP; check the address")

	enhancedCode = regexp.MustCompile(`^[45]\.\d{1,3}\.\d{1,3}\b`)
	// aboutTheSender matches the faults of the account that some servers report only once they have the mail.
	aboutTheSender = regexp.MustCompile(`(?i)sender|send ?as|not verified|authenticat|relay|quota|sending limit`)
)

// replyCode returns a reply's codes, such as SMTP 550 5.7.1. Its text is never quoted, since that may echo the password.
func replyCode(reply *textproto.Error) string {
	return strings.TrimSpace(fmt.Sprintf("SMTP %d %s", reply.Code, enhancedCode.FindString(reply.Msg)))
}

func isTemporary(reply *textproto.Error) bool { return reply.Code < 500 }

func forOperator(text, hint string) *notifiers.Error {
	return &notifiers.Error{Class: notifiers.NeedsOperator, Text: text, Hint: hint}
}

// refusalOf classes a server's reply to a step that is the same for every mail. It leaves other errors as they are.
func refusalOf(step, hint string, err error) error {
	reply, isReply := errors.AsType[*textproto.Error](err)
	switch {
	case !isReply:
		return err
	case isTemporary(reply):
		return &notifiers.Error{Text: fmt.Sprintf("the mail server refused %s for now (%s)", step, replyCode(reply))}
	case strings.HasPrefix(reply.Msg, "5.7.30") || strings.HasPrefix(reply.Msg, "5.7.139"):
		hint = "Microsoft 365 takes no password for this mailbox; give oauth in its place"
		fallthrough
	default:
		return forOperator(fmt.Sprintf("the mail server refused %s (%s)", step, replyCode(reply)), hint)
	}
}

// refusalOfContent is refusalOf for the last reply, the only one that can be about the mail itself.
func refusalOfContent(err error) error {
	reply, isReply := errors.AsType[*textproto.Error](err)
	if !isReply || isTemporary(reply) || aboutTheSender.MatchString(reply.Msg) {
		return refusalOf("the mail", checkSender, err)
	}
	return &notifiers.Error{
		Class: notifiers.Rejected,
		Text:  fmt.Sprintf("the mail server refused the mail (%s)", replyCode(reply)),
		Hint:  "check its content filters, its limit on size, and that the mailbox has room",
	}
}

// explain rewords the failures that are not replies.
func (s *smtpServer) explain(err error) error {
	certificate, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.As(err, new(*notifiers.Error)), errors.Is(err, notifiers.ErrWithdrawn):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s; check smtp, and whether that port needs tls: implicit", smtpTimeout)
	case isUntrusted:
		return fmt.Errorf("%w; give the mail server's CA in ca_file, or the name in its certificate in server_name", certificate.Err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("the mail server does not speak TLS from the start; set tls: starttls, or use the port that does")
	case errors.As(err, new(textproto.ProtocolError)), errors.As(err, new(base64.CorruptInputError)):
		return errNotSMTP // the first quotes the answer
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the mail server hung up")
	default:
		return err
	}
}
