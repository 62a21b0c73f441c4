package notifiers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
)

// An edit only keeps an old message true, so no new message waits for one, or fails with one. An edit that cannot be made
// at once is kept as a note, and made by refresh. Slack limits edits apart from posts, so they have a pause of their own.

const (
	editPrefix = "edit/" // comes before the message's id in the name of a note
	// editsEvery is how often the edits that wait are tried.
	editsEvery = 5 * time.Second
	// editPause is how long they rest after one of them has failed.
	editPause = 30 * time.Second
	// keepEditFor bounds the tries of an edit that Slack never takes.
	keepEditFor = 24 * time.Hour
)

// errEditWaits marks a failure that costs no message.
var errEditWaits = errors.New("cannot edit a message in Slack yet")

var errEditPaced = fmt.Errorf("%w, because of its rate limit", errEditWaits)

// An editor makes a bot's edits one at a time, so that an older one cannot overtake a newer.
type editor struct {
	turn        sync.Mutex // held during a request; it guards the two times
	pausedUntil time.Time  // as Slack has asked
	restUntil   time.Time  // for the edits that wait
	notes       sync.Mutex // held while the edits that wait are changed
}

// A waitingEdit is stored as JSON, so its tags must not change.
type waitingEdit struct {
	thread              // its Since is when the edit was wanted
	Text   string       `json:"text"`
	Blocks slack.Blocks `json:"blocks"`
}

// edit replaces a message now if it can, and otherwise later. It fails only with errThreadGone, or if the message about
// which it is made must no longer be sent.
func (s *slackBot) edit(ctx context.Context, about Message, t thread, p slackPost) error {
	if s.editor.turn.TryLock() {
		defer s.editor.turn.Unlock()
		err := s.tryEdit(ctx, t, p, time.Now())
		if !errors.Is(err, errEditWaits) {
			return err
		}
	}
	if err := StillWanted(ctx); err != nil {
		return err
	}

	t.Since = time.Now().UTC()
	note, _ := json.Marshal(waitingEdit{thread: t, Text: p.text, Blocks: slack.Blocks{BlockSet: p.blocks}}) // they are made to be JSON
	s.forgetEdits(t, t.Since)
	s.editor.notes.Lock()
	defer s.editor.notes.Unlock()
	s.threads.Set(NoteKey{about.Cluster, about.Group, editPrefix + t.TS}, note)
	return nil
}

// tryEdit is called with the editor's turn.
func (s *slackBot) tryEdit(ctx context.Context, t thread, p slackPost, wantedAt time.Time) error {
	if time.Now().Before(s.editor.pausedUntil) || !s.editLimiter.Allow() {
		return errEditPaced
	}

	update := func(p slackPost) error {
		_, _, _, err := s.api().UpdateMessageContext(ctx, t.Channel, t.TS, p.options()...)
		return inThread(classifySlack(err))
	}
	err := update(p)
	if errors.Is(err, ErrRejected) && len(p.blocks) > 0 {
		err = update(p.withBlocks(nil))
	}

	switch {
	case errors.Is(err, errWithdrawn):
		return err
	case errors.Is(err, ErrRejected): // the message stays as it is, and its thread goes on
		s.forgetEdits(t, wantedAt)
		return nil
	case err == nil || errors.Is(err, errThreadGone):
		s.forgetEdits(t, wantedAt)
		return err
	}
	if refused, is := errors.AsType[*receiverError](err); is {
		s.editor.pausedUntil = time.Now().Add(min(refused.retryAfter, longestPause))
	}
	return fmt.Errorf("%w: %w", errEditWaits, err)
}

// waitingEdits gives them by the keys of their notes. A shared thread's first message is edited for any of its groups.
func (s *slackBot) waitingEdits() map[NoteKey]waitingEdit {
	edits := map[NoteKey]waitingEdit{}
	for key, note := range s.threads.All() {
		var e waitingEdit
		if strings.HasPrefix(key.Name, editPrefix) && json.Unmarshal(note, &e) == nil {
			edits[key] = e
		}
	}
	return edits
}

// forgetEdits deletes the edits of one message that were wanted up to some time.
func (s *slackBot) forgetEdits(t thread, until time.Time) {
	s.editor.notes.Lock()
	defer s.editor.notes.Unlock()
	for key, note := range s.threads.All() {
		var e waitingEdit
		if key.Name == editPrefix+t.TS && json.Unmarshal(note, &e) == nil && !e.Since.After(until) {
			s.threads.Set(key, nil)
		}
	}
}

func (s *slackBot) refreshEvery() time.Duration { return editsEvery }

// refresh makes the edits that wait, as far as the rate limit allows.
func (s *slackBot) refresh(ctx context.Context) error {
	if len(s.waitingEdits()) == 0 { // then it must not make a new edit wait for the turn
		return errNothingToRefresh
	}
	s.editor.turn.Lock()
	defer s.editor.turn.Unlock()
	if time.Now().Before(s.editor.restUntil) {
		return errNothingToRefresh
	}

	for _, e := range s.waitingEdits() {
		if time.Since(e.Since) > keepEditFor {
			s.forgetEdits(e.thread, e.Since)
			continue
		}
		err := s.tryEdit(ctx, e.thread, slackPost{text: e.Text, blocks: e.Blocks.BlockSet}, e.Since)
		if errors.Is(err, errEditWaits) && !errors.Is(err, errEditPaced) {
			s.editor.restUntil = time.Now().Add(editPause)
			return err
		}
	}
	return errNothingToRefresh
}
