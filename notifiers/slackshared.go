package notifiers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"lagwatch/rules"
)

// Groups with one origin share one thread in a channel. Each of them has a seat in that thread, which is a note of its
// own. The thread's first message is made from all the seats, and each group's own messages are replies to it.

const (
	seatPrefix = "shared/" // comes before the thread's key in the name of a note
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

// A turnTaker lets one writer at a time at a shared thread, and gives it the seats of every receiver and replica.
// complete is false if some of those could not be had. [Notes] may implement it.
type turnTaker interface {
	TakeTurn(ctx context.Context, cluster, key string) (notes []json.RawMessage, complete bool, end func(), err error)
}

// ownTurns is the turnTaker for notes that know only of one receiver.
type ownTurns struct {
	turn  turn
	notes Notes
}

func (o ownTurns) TakeTurn(ctx context.Context, _, key string) (notes []json.RawMessage, complete bool, end func(), err error) {
	end = o.turn.take(ctx)
	if end == nil {
		return nil, false, nil, ctx.Err()
	}
	for name, note := range o.notes.All() {
		if name.Name == seatPrefix+key {
			notes = append(notes, note)
		}
	}
	return notes, true, end, nil
}

// keyOf gives the key of the thread for a message's origin, or "". Only the bot that posted a message can edit it.
func (s *slackBot) keyOf(m Message) string {
	if m.origin() == "" || !m.Firing() {
		return ""
	}
	return sha256Hex(strings.Join([]string{s.token(), s.channel, m.Cluster, m.origin()}, "\n"))[:32]
}

// openSeats gives the key of the thread in which each group has an open seat. It deletes the seats that are long over.
func (s *slackBot) openSeats(now time.Time) map[groupKey]string {
	keys := map[groupKey]string{}
	for name, note := range s.threads.All() {
		var own seat
		key, isSeat := strings.CutPrefix(name.Name, seatPrefix)
		switch {
		case !isSeat || json.Unmarshal(note, &own) != nil:
		case own.isOpen():
			keys[groupKey{name.Cluster, name.Group}] = key
		case now.Sub(own.At) > keepSeatFor:
			s.threads.Set(name, nil)
		}
	}
	return keys
}

// share tells the shared threads of the messages that belong in one, and returns the others.
func (s *slackBot) share(ctx context.Context, messages []Message) (others []Message, err error) {
	seated := s.openSeats(messages[0].At)
	leaving, joining := map[string][]Message{}, map[string][]Message{}
	for _, m := range messages {
		group := groupKey{m.Cluster, m.Group}
		key := s.keyOf(m)
		if m.endsTrouble() {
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
		if err := s.tell(ctx, key, leaving[key]); err != nil {
			return nil, err
		}
	}
	largestFirst := func(a, b string) int { return cmp.Or(len(joining[b])-len(joining[a]), cmp.Compare(a, b)) }
	for i, key := range slices.SortedFunc(maps.Keys(joining), largestFirst) {
		hasSeat := func(m Message) bool { return s.threads.Get(seatKey(m, key)) != nil }
		if i >= maxThreadsInDigest && !slices.ContainsFunc(joining[key], hasSeat) {
			others = append(others, joining[key]...)
		} else if err := s.tell(ctx, key, joining[key]); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// endsTrouble is also true of a group that is well again, and has only an info alert left.
func (m Message) endsTrouble() bool {
	lead := m.Alerts[0]
	return !m.Firing() || (lead.Diagnosis.Link == nil && lead.Diagnosis.Cause == "none")
}

func seatKey(m Message, key string) NoteKey { return NoteKey{m.Cluster, m.Group, seatPrefix + key} }

// tell brings one shared thread up to date with some messages. It may be repeated after a failure, and says nothing twice.
func (s *slackBot) tell(ctx context.Context, key string, messages []Message) error {
	notes, complete, end, err := s.turns.TakeTurn(ctx, messages[0].Cluster, key)
	if err != nil {
		return err
	}
	defer end()

	own := map[string]seat{} // by group
	var replies []Message
	for _, m := range messages {
		before, isInDigest := own[m.Group]
		if !isInDigest {
			_ = json.Unmarshal(s.threads.Get(seatKey(m, key)), &before) // a group without a seat gets a blank one
		}
		own[m.Group] = before.after(m, !m.endsTrouble() && s.keyOf(m) != key)
		// That more groups have joined is shown by the first message.
		isKnown := before.Replied == m.id() || (m.Reason == LinkChanged && before.isOpen())
		if !isKnown && !own[m.Group].Left {
			replies = append(replies, m)
		}
	}
	table := newTable(notes, own, own[messages[0].Group].Since)
	table.complete = complete
	table.dashboard = messages[0].ExternalURL
	table.form = messages[0].form

	t, isNew, err := s.showTable(ctx, messages[0], table, s.mentionsOfAll(replies))
	if err != nil {
		return err
	}
	if isNew && table.isOpen() {
		s.saveSeats(key, messages, own, t, false)
	}
	inChannel, err := s.replyAtTable(ctx, t, table, replies, isNew)
	if err != nil {
		return err
	}
	if err := s.updateOwnThreads(ctx, replies); err != nil {
		return err
	}
	if inChannel.TS != "" && len(replies) == 1 && replies[0].Firing() {
		s.keepCurrent(replies[0], inChannel)
	}
	s.saveSeats(key, messages, own, t, true)
	if !table.isOpen() {
		s.deleteSeats(key)
	}
	return nil
}

// after gives the seat as a message leaves it.
func (s seat) after(m Message, leaves bool) seat {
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
		s.Related = link.Related[:min(len(link.Related), maxDigestNames)]
	}
	s.Group = m.Group
	s.Left = leaves
	s.At = m.At
	return s
}

// showTable edits the thread's first message, or posts one if there is none.
func (s *slackBot) showTable(ctx context.Context, about Message, table table, mentions []string) (t thread, isNew bool, err error) {
	post := table.post()
	// Replicas that could not reach each other may have started several. The newest that still exists goes on.
	for _, candidate := range table.threads {
		err := s.edit(ctx, about, candidate, post)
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
	t, err = s.post(ctx, s.channel, post.mentioning(mentions))
	return t, true, err
}

func (s *slackBot) mentionsOfAll(messages []Message) []string {
	return s.mentions[summarise(messages).severity]
}

// replyAtTable posts to the channel in place of the thread, if the news is worse than the thread's, or the thread is old
// or takes no replies. It then returns that message.
func (s *slackBot) replyAtTable(ctx context.Context, t thread, table table, messages []Message, isNew bool) (inChannel thread, err error) {
	if len(messages) == 0 {
		return inChannel, nil
	}
	mentions := s.mentions
	if isNew {
		mentions = nil // the first message had them
	}

	severity := summarise(messages).severity
	isOld := messages[0].At.Sub(table.began) > threadIsOldAfter
	if isNew || severity == 0 || (severity <= table.severityBefore && !isOld) {
		if _, err := s.postNews(ctx, t, messages, mentions, slack.MsgOptionTS(t.TS)); !errors.Is(err, errThreadGone) {
			return inChannel, err
		}
	}
	return s.postNews(ctx, thread{Channel: t.Channel}, messages, mentions)
}

// keepCurrent makes a message in the channel part of its group's own thread, so that it is edited as the incident goes on.
func (s *slackBot) keepCurrent(m Message, posted thread) {
	if own, hasThread := s.findThread(m); hasThread {
		own.Rise = posted.TS
		posted = own
	}
	s.saveThread(m, posted)
}

// postNews posts one message, or a digest of several, to a thread or, if that has no id, to its channel.
func (s *slackBot) postNews(ctx context.Context, in thread, messages []Message, mentions Mentions, options ...slack.MsgOption) (thread, error) {
	if len(messages) > 1 {
		return s.post(ctx, in.Channel, digestMessage(messages, mentions), options...)
	}
	m := messages[0]
	return s.postPage(ctx, m, in.Channel, in.TS, slackMessage(m).mentioning(mentions.of(m)), options...)
}

// updateOwnThreads is for groups that were paged for before their origin was known, and so have a thread of their own too.
func (s *slackBot) updateOwnThreads(ctx context.Context, messages []Message) error {
	for _, m := range messages {
		if len(messages) > 1 && m.Firing() { // a storm leaves no time for these
			continue
		}
		if err := s.editOwnThread(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (s *slackBot) saveSeats(key string, messages []Message, own map[string]seat, t thread, replied bool) {
	for _, m := range messages {
		saved := own[m.Group]
		saved.Channel, saved.TS = t.Channel, t.TS
		if replied {
			saved.Replied = m.id()
		}
		if replied || saved.isOpen() { // a closing that is tried again must still find its seat open
			note, _ := json.Marshal(saved) // none of its types can fail to marshal
			s.threads.Set(seatKey(m, key), note)
		}
	}
}

// deleteSeats leaves those that are open, which belong to another trouble with the same origin.
func (s *slackBot) deleteSeats(key string) {
	for name, note := range s.threads.All() {
		var own seat
		if name.Name == seatPrefix+key && json.Unmarshal(note, &own) == nil && !own.isOpen() {
			s.threads.Set(name, nil)
		}
	}
}
