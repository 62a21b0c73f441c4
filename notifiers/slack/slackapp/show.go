package slackapp

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
)

// Show adds the footer to a message that the bot is about to post or edit, and keeps the message for later edits.
func (r *receiver) Show(ctx context.Context, m notifiers.Message, threadTS, text string, blocks []slackapi.Block,
	send func([]slackapi.Block) (channel, ts string, err error),
) error {
	s := m.Subject()
	unlock := r.app.locks.Lock(ctx, notifiers.IncidentKey{Receiver: r.Name, Subject: s})
	if unlock == nil {
		return ctx.Err()
	}
	defer unlock()

	p, _ := r.load(s)
	p.follow(m)
	if !p.needsFooter(m, threadTS) {
		_, _, err := send(blocks)
		return err
	}

	shown := post{ThreadTS: threadTS, Text: text, FiredAt: firedAt(m)}
	footer := r.footer(p, shown)
	var err error
	shown.Channel, shown.TS, err = send(slices.Concat(blocks, footer))
	if err != nil {
		return err
	}

	shown.Blocks, _ = json.Marshal(blocks) // they have just been sent as JSON
	shown.Footer = r.footerHash(p, shown)
	p.put(shown)
	if p.ChartDue.IsZero() && !shown.FiredAt.IsZero() {
		p.ChartDue = time.Now().UTC()
	}
	r.save(s, p)
	return nil
}

// needsFooter is true of a thread's first message, and of a reply that pages or whose thread has no buttons yet.
// It is false for lagwatch's own alerts: each replica has its own, and no one tap should hide that lagwatch is blind.
func (p *page) needsFooter(m notifiers.Message, threadTS string) bool {
	switch {
	case alerting.IsAboutLagwatch(m.Group):
		return false
	case threadTS == "":
		return true
	case firedAt(m).IsZero():
		return false
	case m.OpensOrEscalates():
		return true
	default:
		return !slices.ContainsFunc(p.Posts, func(old post) bool { return old.thread() == threadTS && !old.FiredAt.IsZero() })
	}
}

// Done notes a message that the bot has finished with.
func (r *receiver) Done(ctx context.Context, m notifiers.Message) {
	s := m.Subject()
	unlock := r.app.locks.Lock(ctx, notifiers.IncidentKey{Receiver: r.Name, Subject: s})
	if unlock == nil {
		return
	}
	defer unlock()

	p, found := r.load(s)
	if !found {
		return
	}
	p.follow(m)
	p.Closed = !m.Firing()
	r.save(s, p)
}
