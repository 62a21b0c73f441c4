package email

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime/quotedprintable"
	"net/mail"
	"regexp"
	"strings"
	"time"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
)

const (
	maxSubjectName = 100  // characters of a group's or a cluster's name
	maxParagraph   = 4000 // characters
)

// A letter is the wording of one mail, and its place in a thread.
type letter struct {
	key     string // the same for every attempt to send these words
	thread  string // the id of the thread's first mail
	isReply bool
	date    time.Time
	subject string // the same throughout a thread, or Gmail and Outlook would split it
	body    []string
}

// incidentLetter takes the thread and the subject from what is stored with the incident and never changes, so they
// outlast a restart or a handover. The state is the body's first line, which a phone shows under the subject.
func incidentLetter(m notifiers.Message) letter {
	key := m.ID()
	for _, a := range m.Alerts { // a silence can take some out of a message that is tried again
		key += a.Fingerprint
	}
	l := letter{
		key:     notifiers.Hash(key)[:32],
		thread:  notifiers.Hash(fmt.Sprintf("%s %d %d", m.GroupKey(), m.Since.UnixMilli(), m.Reopened))[:32],
		date:    m.At,
		subject: incidentSubject(m),
		body:    m.Text().Paragraphs(),
	}
	if link := m.Link(); link != "" {
		l.body = append(l.body, "Dashboard: "+link)
	}
	return l
}

// incidentSubject has the start in it, since Outlook would put a group's incidents with one subject in one thread.
func incidentSubject(m notifiers.Message) string {
	subject := human.Shorten(human.Printable(m.Name()), maxSubjectName)
	if subject == "" {
		subject = "Trouble in lagwatch itself"
	}
	if m.Cluster != "" {
		subject += " on " + human.Shorten(human.Printable(m.Cluster), maxSubjectName)
	}
	return "[lagwatch] " + subject + ", since " + human.Minute(m.FirstOnset)
}

// encode returns the mail as it is sent. Its paragraphs are not wrapped, so that they fit a screen of any width.
func (l letter) encode(from *mail.Address, to []*mail.Address) []byte {
	var out bytes.Buffer
	header := func(name, value string) { out.WriteString(name + ": " + value + "\r\n") }
	messageID := func(id string) string { return "<" + id + ".lagwatch@" + domainOf(from) + ">" }
	var recipients []string
	for _, recipient := range to {
		recipients = append(recipients, recipient.String())
	}

	header("From", from.String())
	header("To", strings.Join(recipients, ",\r\n "))
	header("Date", l.date.UTC().Format(time.RFC1123Z))
	if l.isReply {
		header("Subject", encodeHeader("Re: "+l.subject))
		header("Message-ID", messageID(l.key))
		header("In-Reply-To", messageID(l.thread))
		header("References", messageID(l.thread))
	} else {
		header("Subject", encodeHeader(l.subject))
		header("Message-ID", messageID(l.thread))
	}
	header("Auto-Submitted", "auto-generated") // these two stop out-of-office replies
	header("X-Auto-Response-Suppress", "All")
	header("MIME-Version", "1.0")
	header("Content-Type", "text/plain; charset=utf-8")
	header("Content-Transfer-Encoding", "quoted-printable")

	body := quotedprintable.NewWriter(&out)
	for _, paragraph := range l.body {
		fmt.Fprint(body, "\n", human.Shorten(paragraph, maxParagraph), "\n") // the first line end closes the headers
	}
	_ = body.Close() // writing to a buffer cannot fail
	return out.Bytes()
}

// harmlessHeader matches text in which no character has a meaning in a header.
var harmlessHeader = regexp.MustCompile(`^[\w .,:()\[\]-]*$`)

// encodeHeader returns any other text as encoded words (RFC 2047), one to a line. The mime package leaves all
// ASCII as it is, so a name that looked like an encoded word would be decoded by the reader.
func encodeHeader(text string) string {
	if harmlessHeader.MatchString(text) {
		return text
	}
	const wordSize = 36 // bytes; with one more character and the header's name, a line is within 76

	var words []string
	var word []byte
	flush := func() {
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString(word)+"?=")
		word = nil
	}
	for _, r := range text {
		if len(word) >= wordSize {
			flush()
		}
		word = append(word, string(r)...)
	}
	flush()
	return strings.Join(words, "\r\n ")
}
