// Package email sends each message as a mail through an SMTP server, in one thread for each incident.
package email

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
)

const (
	maxRecipients = 50
	maxMailbox    = 254 // bytes, with the name
	// maxRemembered is how many partly delivered mails a receiver remembers, and how many threads.
	maxRemembered = 1000
	// deferralLimit is how long a mail that others have got is retried for a recipient. It outlasts greylisting,
	// and bounds how long a full mailbox can hold back everyone's resolve.
	deferralLimit = 10 * time.Minute
)

// plainAddress matches the addresses that need no quoting, in SMTP or in a Message-ID.
var plainAddress = regexp.MustCompile(`^[\w.!#$%&'*+/=?^{|}~-]+@[\w.-]+$`)

// A Config says how to send mail. To, From and SMTP are required.
type Config struct {
	To   []string // each like oncall@example.com, or On call <oncall@example.com>
	From string
	SMTP string // the server's HOST:PORT

	Encryption         string      // starttls, implicit or none; by default implicit on port 465, and otherwise starttls
	TLS                *tls.Config // by default the system's authorities are trusted
	Username, Password string
	Token              func(context.Context) (string, error) // gives an OAuth token, in place of the password; may be nil
	Guard              *netguard.Guard
}

type notifier struct {
	server *smtpServer
	from   *mail.Address
	to     []*mail.Address

	partial *lru.Cache[string, partialDelivery] // by letter.key
	roots   *lru.Cache[string, string]          // for a thread, the key of the letter that may have arrived as its first
}

// A partialDelivery is a mail that some recipients have got, and that the server has deferred for others.
type partialDelivery struct {
	since   time.Time
	reached []string
}

// New returns a receiver whose errors never contain the password.
func New(settings Config) (notifiers.Receiver, error) {
	server, err := newSMTPServer(settings)
	if err != nil {
		return notifiers.Receiver{}, err
	}
	e := &notifier{server: server}
	e.partial, _ = lru.New[string, partialDelivery](maxRemembered) // fails only for a size below 1
	e.roots, _ = lru.New[string, string](maxRemembered)

	e.from, err = parseMailbox("from", settings.From)
	if err != nil {
		return notifiers.Receiver{}, err
	}
	if len(settings.To) == 0 || len(settings.To) > maxRecipients {
		return notifiers.Receiver{}, fmt.Errorf("to takes from 1 to %d addresses; for more, use a mailing list", maxRecipients)
	}
	for i, text := range settings.To {
		recipient, err := parseMailbox(fmt.Sprintf("entry %d of to", i+1), text)
		if err != nil {
			return notifiers.Receiver{}, err
		}
		e.to = append(e.to, recipient)
	}
	traits := notifiers.Traits{Address: notifiers.AddressOf(slices.Sorted(slices.Values(settings.To))...), HearsStorms: true}
	return notifiers.Receiver{Notifier: e, Traits: traits}, nil
}

func parseMailbox(what, text string) (*mail.Address, error) {
	mailbox, err := mail.ParseAddress(text)
	if err != nil || len(text) > maxMailbox || !plainAddress.MatchString(mailbox.Address) {
		return nil, fmt.Errorf("%s is not one mail address; write it like oncall@example.com, in ASCII and at most %d bytes",
			what, maxMailbox)
	}
	return mailbox, nil
}

func (e *notifier) Notify(ctx context.Context, gate notifiers.Gate, m notifiers.Message) error {
	l := incidentLetter(m)
	// An opening can come again with more to say. Mailboxes drop a mail whose id they have seen, so it must be a reply.
	first, mayHaveArrived := e.roots.Get(l.thread)
	l.isReply = m.Reason != notifiers.Opened || (mayHaveArrived && first != l.key)
	return e.send(ctx, gate, l)
}

// send delivers a letter to the recipients that have not got it yet. One that is refused does not cost the others theirs.
func (e *notifier) send(ctx context.Context, gate notifiers.Gate, l letter) error {
	earlier, _ := e.partial.Get(l.key)
	var waiting []string
	for _, recipient := range e.to {
		if !slices.Contains(earlier.reached, recipient.Address) && !slices.Contains(waiting, recipient.Address) {
			waiting = append(waiting, recipient.Address)
		}
	}

	result, err := e.server.send(ctx, gate, e.from.Address, waiting, l.encode(e.from, e.to))
	if result.mayHaveArrived && !l.isReply {
		e.roots.Add(l.thread, l.key)
	}
	if err != nil {
		return err
	}
	if len(result.refusals) == 0 {
		e.partial.Remove(l.key)
		return nil
	}

	delivery := partialDelivery{since: earlier.since, reached: slices.Concat(earlier.reached, result.accepted)}
	if len(earlier.reached) == 0 {
		delivery.since = time.Now()
	}
	failure := delivery.failure(result.refusals)
	if failure.Class == notifiers.Transient {
		e.partial.Add(l.key, delivery)
	} else {
		e.partial.Remove(l.key)
	}
	return failure
}

// failure says what is to become of a mail that the server has not taken for some recipients.
func (d partialDelivery) failure(refusals []refusedRecipient) *notifiers.Error {
	var names []string
	isDeferred := false
	for _, r := range refusals {
		names = append(names, fmt.Sprintf("%s (%s)", r.address, replyCode(r.reply)))
		isDeferred = isDeferred || isTemporary(r.reply)
	}

	failure := &notifiers.Error{Text: "the mail server did not take the mail for " + human.List(names, notifiers.MaxListed)}
	if len(d.reached) > 0 {
		failure.Text += ", but did for " + human.List(d.reached, notifiers.MaxListed)
	}
	if isDeferred && time.Since(d.since) < deferralLimit {
		return failure
	}

	failure.Hint = "check the addresses in to, and that the server relays for lagwatch, which may need a username and password"
	failure.Class = notifiers.PartlyDelivered
	if len(d.reached) == 0 {
		failure.Class = notifiers.NeedsOperator
	}
	return failure
}

func domainOf(mailbox *mail.Address) string {
	_, domain, _ := strings.Cut(mailbox.Address, "@")
	return domain
}
