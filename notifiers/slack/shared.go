package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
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
	// A digest starts at most so many threads, since each takes seconds.
	maxThreadsInDigest = 3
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

// openSeats gives the key of the thread in which each group has an open seat. It deletes the seats that are long over.
func (b *Bot) openSeats(now time.Time) map[notifiers.Subject]string {
	keys := map[notifiers.Subject]string{}
	for name, own := range notesOf[seat](b, notifiers.SharedPrefix) {
		switch {
		case own.isOpen():
			keys[name.Subject] = strings.TrimPrefix(name.Name, notifiers.SharedPrefix)
		case now.Sub(own.At) > keepSeatFor:
			b.threads.Set(name, nil)
		}
	}
	return keys
}

// share tells the shared threads of the messages that belong in one, and returns the others.
func (a attempt) share(ctx context.Context, messages []notifiers.Message) (others []notifiers.Message, err error) {
	seated := a.openSeats(messages[0].At)
	leaving, joining := map[string][]notifiers.Message{}, map[string][]notifiers.Message{}
	for _, m := range messages {
		group := m.Subject()
		key := a.keyOf(m)
		if endsTrouble(m) {
			key = seated[group]
		} else if from := seated[group]; from != "" && from != key {
			leaving[from] = append(leaving[from], m)
		}
		seated[group] = key // a digest can hold an incident's opening, and then its closing
		joining[key] = append(joining[key], m)
	}
	others = joining[""]
	delete(joining, "")

	for _, key := range slices.Sorted(maps.Keys(leaving)) {
		if err := a.tell(ctx, key, leaving[key]); err != nil {
			return nil, err
		}
	}
	largestFirst := func(x, y string) int { return cmp.Or(len(joining[y])-len(joining[x]), cmp.Compare(x, y)) }
	for i, key := range slices.SortedFunc(maps.Keys(joining), largestFirst) {
		hasSeat := func(m notifiers.Message) bool { return a.threads.Get(seatKey(m, key)) != nil }
		if i >= maxThreadsInDigest && !slices.ContainsFunc(joining[key], hasSeat) {
			others = append(others, joining[key]...)
		} else if err := a.tell(ctx, key, joining[key]); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// endsTrouble is also true of a group that is well again, and has only an info alert left.
func endsTrouble(m notifiers.Message) bool {
	lead := m.Alerts[0]
	return !m.Firing() || (lead.Diagnosis.Link == nil && lead.Diagnosis.Cause == "none")
}

func seatKey(m notifiers.Message, key string) notifiers.NoteKey {
	return m.Subject().Note(notifiers.SharedPrefix + key)
}

// tell brings one shared thread up to date with some messages. It may be repeated after a failure, and says nothing twice.
func (a attempt) tell(ctx context.Context, key string, messages []notifiers.Message) error {
	notes, complete, end, err := a.threads.TakeTurn(ctx, messages[0].Cluster, key)
	if err != nil {
		return err
	}
	defer end()

	own := map[string]seat{} // by group
	var replies []notifiers.Message
	for _, m := range messages {
		before, isInDigest := own[m.Group]
		if !isInDigest {
			_ = json.Unmarshal(a.threads.Get(seatKey(m, key)), &before) // a group without a seat gets a blank one
		}
		own[m.Group] = before.after(m, !endsTrouble(m) && a.keyOf(m) != key)
		// That more groups have joined is shown by the first message.
		isKnown := before.Replied == m.ID() || (m.Reason == notifiers.LinkChanged && before.isOpen())
		if !isKnown && !own[m.Group].Left {
			replies = append(replies, m)
		}
	}
	table := newTable(notes, own, own[messages[0].Group].Since)
	table.complete = complete
	table.dashboard = messages[0].ExternalURL
	table.form = messages[0].Form

	t, isNew, err := a.showTable(ctx, messages[0], table, a.mentions[notifiers.Summarise(replies).Severity])
	if err != nil {
		return err
	}
	if isNew && table.isOpen() {
		a.saveSeats(key, messages, own, t, false)
	}
	inChannel, err := a.replyAtTable(ctx, t, table, replies, isNew)
	if err != nil {
		return err
	}
	if err := a.updateOwnThreads(ctx, replies); err != nil {
		return err
	}
	if inChannel.TS != "" && len(replies) == 1 && replies[0].Firing() {
		a.keepCurrent(replies[0], inChannel)
	}
	a.saveSeats(key, messages, own, t, true)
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
		s.Related = link.Related[:min(len(link.Related), notifiers.MaxDigestNames)]
	}
	s.Group = m.Group
	s.Left = leaves
	s.At = m.At
	return s
}

// showTable edits the thread's first message, or posts one if there is none.
func (a attempt) showTable(ctx context.Context, about notifiers.Message, table table, mentions []string) (t thread, isNew bool, err error) {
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
	t, err = a.post(ctx, thread{Channel: a.Channel}, p.mentioning(mentions))
	return t, true, err
}

// replyAtTable posts to the channel in place of the thread, if the news is worse than the thread's, or the thread is old
// or takes no replies. It then returns that message.
func (a attempt) replyAtTable(ctx context.Context, t thread, table table, messages []notifiers.Message, isNew bool) (inChannel thread, err error) {
	if len(messages) == 0 {
		return inChannel, nil
	}
	mentions := a.mentions
	if isNew {
		mentions = nil // the first message had them
	}

	severity := notifiers.Summarise(messages).Severity
	isOld := messages[0].At.Sub(table.began) > threadIsOldAfter
	if isNew || severity == 0 || (severity <= table.severityBefore && !isOld) {
		if _, err := a.postNews(ctx, t, messages, mentions); !errors.Is(err, errThreadGone) {
			return inChannel, err
		}
	}
	return a.postNews(ctx, thread{Channel: t.Channel}, messages, mentions)
}

// keepCurrent makes a message in the channel part of its group's own thread, so that it is edited as the incident goes on.
func (b *Bot) keepCurrent(m notifiers.Message, posted thread) {
	if own, hasThread := b.findThread(m); hasThread {
		own.Rise = posted.TS
		posted = own
	}
	b.saveThread(m, posted)
}

// postNews posts one message, or a digest of several, to a thread or, if that has no id, to its channel.
func (a attempt) postNews(ctx context.Context, in thread, messages []notifiers.Message, mentions Mentions) (thread, error) {
	if len(messages) > 1 {
		return a.post(ctx, in, digestPost(messages, mentions))
	}
	m := messages[0]
	return a.postPage(ctx, m, in, postOf(m).mentioning(mentions.of(m)))
}

// updateOwnThreads is for groups that were paged for before their origin was known, and so have a thread of their own too.
func (a attempt) updateOwnThreads(ctx context.Context, messages []notifiers.Message) error {
	for _, m := range messages {
		if len(messages) > 1 && m.Firing() { // a storm leaves no time for these
			continue
		}
		if err := a.editOwnThread(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bot) saveSeats(key string, messages []notifiers.Message, own map[string]seat, t thread, replied bool) {
	for _, m := range messages {
		saved := own[m.Group]
		saved.Channel, saved.TS = t.Channel, t.TS
		if replied {
			saved.Replied = m.ID()
		}
		if replied || saved.isOpen() { // a closing that is tried again must still find its seat open
			note, _ := json.Marshal(saved) // none of its types can fail to marshal
			b.threads.Set(seatKey(m, key), note)
		}
	}
}

// deleteSeats leaves those that are open, which belong to another trouble with the same origin.
func (b *Bot) deleteSeats(key string) {
	for name, own := range notesOf[seat](b, notifiers.SharedPrefix+key) {
		if !own.isOpen() {
			b.threads.Set(name, nil)
		}
	}
}
