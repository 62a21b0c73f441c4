package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"lagwatch/notifiers"
	"lagwatch/rules"
)

// Groups with one origin share one thread in a channel. Each of them has a seat in that thread, which is a note of its
// own. The thread's first message is made from all the seats, and each group's own messages are replies to it.

const (
	// Two troubles with one origin are the same if they began within this time of each other.
	sameTroubleWithin = 10 * time.Minute
	// After this long, people have stopped watching a thread, so a group that joins it is shown in the channel too.
	threadIsOldAfter = 15 * time.Minute
	// A seat that is no longer open is kept for this long, so that the first message can go on listing it.
	keepSeatFor = 24 * time.Hour
	// A seat names at most so many related groups.
	maxRelated = 30
)

// A seat is one group's part in a shared thread. It is stored as JSON, and replicas exchange it, so its tags must not change.
type seat struct {
	thread                  // its Since is when the shared trouble began
	Group    string         `json:"group"`
	Severity rules.Severity `json:"severity,omitzero"` // zero once the seat is no longer open
	State    string         `json:"state"`             // its cause, or how it ended
	Left     bool           `json:"left,omitempty"`    // it has another origin now, or none, and may well still fire
	At       time.Time      `json:"at"`                // of its last message
	Replied  string         `json:"replied,omitempty"` // the id of the last message that is in the thread

	Origin   string   `json:"origin"`
	Evidence string   `json:"evidence"`
	Advice   string   `json:"advice"`
	Related  []string `json:"related,omitempty"`
}

func (s seat) isOpen() bool { return s.Severity != 0 }

// keyOf gives the key of the thread for a message's origin, or "". Only the bot that posted a message can edit it.
func (b *Bot) keyOf(m notifiers.Message) string {
	if m.Origin() == "" || !m.Firing() {
		return ""
	}
	return notifiers.Hash(strings.Join([]string{b.token(), b.Channel, m.Cluster, m.Origin()}, "\n"))[:32]
}

// openSeat gives the key of the thread in which a message's group has an open seat, or "". It deletes the seats that are long over.
func (b *Bot) openSeat(m notifiers.Message) (key string) {
	for name, own := range notesOf[seat](b, notifiers.SharedPrefix) {
		switch {
		case own.isOpen() && name.Subject == m.Subject():
			key = strings.TrimPrefix(name.Name, notifiers.SharedPrefix)
		case !own.isOpen() && m.At.Sub(own.At) > keepSeatFor:
			b.threads.Set(name, nil)
		}
	}
	return key
}

// share tells the shared thread that a message's group leaves, and the one in which it belongs. It reports whether there is the latter.
func (a attempt) share(ctx context.Context, m notifiers.Message) (isShared bool, err error) {
	from, to := a.openSeat(m), a.keyOf(m)
	if endsTrouble(m) {
		to = from
	}
	if from != "" && from != to {
		err = a.tell(ctx, from, m)
	}
	if err == nil && to != "" {
		err = a.tell(ctx, to, m)
	}
	return to != "", err
}

// endsTrouble is also true of a group that is well again, and has only an info alert left.
func endsTrouble(m notifiers.Message) bool {
	lead := m.Alerts[0]
	return !m.Firing() || (lead.Diagnosis.Link == nil && lead.Diagnosis.Cause == "none")
}

func seatKey(m notifiers.Message, key string) notifiers.NoteKey {
	return m.Subject().Note(notifiers.SharedPrefix + key)
}

// tell brings one shared thread up to date with a message. It may be repeated after a failure, and says nothing twice.
func (a attempt) tell(ctx context.Context, key string, m notifiers.Message) error {
	notes, complete, end, err := a.threads.TakeTurn(ctx, m.Cluster, key)
	if err != nil {
		return err
	}
	defer end()

	var before seat
	_ = json.Unmarshal(a.threads.Get(seatKey(m, key)), &before) // a group without a seat gets a blank one
	own := before.after(m, !endsTrouble(m) && a.keyOf(m) != key)
	// That more groups have joined is shown by the first message.
	isKnown := before.Replied == m.ID() || (m.Reason == notifiers.LinkChanged && before.isOpen())
	table := newTable(notes, own)
	table.complete = complete
	table.about = m

	t, isNew, err := a.showTable(ctx, m, table)
	if err != nil {
		return err
	}
	own.Channel, own.TS = t.Channel, t.TS
	if isNew && own.isOpen() { // a closing that is tried again must still find its seat open
		a.saveSeat(key, m, own)
	}
	if !isKnown && !own.Left {
		if err := a.replyAtTable(ctx, t, table, m, isNew); err != nil {
			return err
		}
	}
	own.Replied = m.ID()
	a.saveSeat(key, m, own)
	if !table.isOpen() {
		a.deleteSeats(key)
	}
	return nil
}

// after gives the seat as a message leaves it.
func (s seat) after(m notifiers.Message, leaves bool) seat {
	lead := m.Alerts[0]
	switch link := lead.Diagnosis.Link; {
	case leaves:
		s.Severity = 0
		s.State = "no longer linked to this origin"
	case link == nil:
		s.Severity = 0
		s.State = cmp.Or(lead.Annotations["resolution"], "no longer behind")
	default:
		if !s.isOpen() {
			s = seat{thread: thread{Since: cmp.Or(link.Began, m.Since)}}
		}
		s.Severity = lead.Severity
		s.State = lead.Annotations["cause"]
		s.Origin, s.Evidence, s.Advice = link.Origin, link.Evidence, link.Advice
		s.Related = link.Related[:min(len(link.Related), maxRelated)]
	}
	s.Group = m.Group
	s.Left = leaves
	s.At = m.At
	return s
}

// showTable edits the thread's first message, or posts one if there is none.
func (a attempt) showTable(ctx context.Context, about notifiers.Message, table table) (t thread, isNew bool, err error) {
	p := table.post()
	// Replicas that could not reach each other may have started several. The newest that still exists goes on.
	for _, candidate := range table.threads {
		err := a.edit(ctx, about, candidate, p)
		if err != nil && !errors.Is(err, errThreadGone) {
			return t, false, err
		}
		if err == nil && t.TS == "" {
			t = candidate
		}
	}
	if t.TS != "" {
		return t, false, nil
	}
	t, err = a.post(ctx, thread{Channel: a.Channel}, p.mentioning(a.mentions.of(about)))
	return t, true, err
}

// replyAtTable posts to the channel in place of the thread, if the news is worse than the thread's, or the thread is old
// or takes no replies. A group that was paged for before its origin was known has a thread of its own too, which is kept current.
func (a attempt) replyAtTable(ctx context.Context, t thread, table table, m notifiers.Message, isNew bool) (err error) {
	p := postOf(m)
	if !isNew { // or the first message had the mentions
		p = p.mentioning(a.mentions.of(m))
	}
	isOld := m.At.Sub(table.began) > threadIsOldAfter
	mayBeMissed := !isNew && m.OpensOrEscalates() && (isOld || m.Alerts[0].Severity > table.severityBefore)
	if !mayBeMissed {
		_, err = a.postPage(ctx, m, t, p)
	}
	var inChannel thread
	if mayBeMissed || errors.Is(err, errThreadGone) {
		inChannel, err = a.postPage(ctx, m, thread{Channel: t.Channel}, p)
	}
	if err == nil {
		err = a.editOwnThread(ctx, m)
	}
	if err == nil && inChannel.TS != "" && m.Firing() {
		a.keepCurrent(m, inChannel)
	}
	return err
}

// keepCurrent makes a message in the channel part of its group's own thread, so that it is edited as the incident goes on.
func (b *Bot) keepCurrent(m notifiers.Message, posted thread) {
	if own, hasThread := b.findThread(m); hasThread {
		own.Rise = posted.TS
		posted = own
	}
	b.saveThread(m, posted)
}

func (b *Bot) saveSeat(key string, m notifiers.Message, own seat) {
	note, _ := json.Marshal(own) // none of its types can fail to marshal
	b.threads.Set(seatKey(m, key), note)
}

// deleteSeats leaves those that are open, which belong to another trouble with the same origin.
func (b *Bot) deleteSeats(key string) {
	for name, own := range notesOf[seat](b, notifiers.SharedPrefix+key) {
		if !own.isOpen() {
			b.threads.Set(name, nil)
		}
	}
}
