package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/notifiers"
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
	// spareEdits is how much of the edit limiter's burst is left for the messages of the outbox.
	spareEdits = 3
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
	thread                 // its Since is when the edit was wanted
	Text   string          `json:"text"`
	Blocks slackapi.Blocks `json:"blocks"`
}

// edit replaces a message now if it can, and otherwise later. It fails only with errThreadGone, or if the message about
// which it is made must no longer be sent.
func (a attempt) edit(ctx context.Context, about notifiers.Message, t thread, p post) error {
	if a.editor.turn.TryLock() {
		defer a.editor.turn.Unlock()
		err := a.tryEdit(ctx, t, p, time.Now())
		if !errors.Is(err, errEditWaits) {
			return err
		}
	}
	if err := a.gate.StillWanted(); err != nil {
		return err
	}

	t.Since = time.Now().UTC()
	note, _ := json.Marshal(waitingEdit{thread: t, Text: p.text, Blocks: slackapi.Blocks{BlockSet: p.blocks}}) // they are made to be JSON
	a.forgetEdits(t, t.Since)
	a.editor.notes.Lock()
	defer a.editor.notes.Unlock()
	a.threads.Set(about.Subject().Note(editPrefix+t.TS), note)
	return nil
}

// tryEdit is called with the editor's turn.
func (a attempt) tryEdit(ctx context.Context, t thread, p post, wantedAt time.Time) error {
	if time.Now().Before(a.editor.pausedUntil) || !a.editLimiter.Allow() {
		return errEditPaced
	}

	update := func(p post) error {
		_, _, _, err := a.API(a.gate).UpdateMessageContext(ctx, t.Channel, t.TS, p.options()...)
		return inThread(classify(err))
	}
	err := update(p)
	if errors.Is(err, notifiers.ErrRejected) && len(p.blocks) > 0 {
		err = update(p.withBlocks(nil))
	}

	switch {
	case errors.Is(err, notifiers.ErrWithdrawn):
		return err
	case errors.Is(err, notifiers.ErrRejected): // the message stays as it is, and its thread goes on
		a.forgetEdits(t, wantedAt)
		return nil
	case err == nil || errors.Is(err, errThreadGone):
		a.forgetEdits(t, wantedAt)
		return err
	}
	if refused, is := errors.AsType[*notifiers.Error](err); is {
		a.editor.pausedUntil = time.Now().Add(min(refused.RetryAfter, notifiers.LongestPause))
	}
	return fmt.Errorf("%w: %w", errEditWaits, err)
}

// forgetEdits deletes the edits of one message that were wanted up to some time.
// They may be in the notes of any group, since a shared thread's first message is edited for each of its groups.
func (b *Bot) forgetEdits(t thread, until time.Time) {
	b.editor.notes.Lock()
	defer b.editor.notes.Unlock()
	for key, e := range notesOf[waitingEdit](b, editPrefix+t.TS) {
		if key.Name == editPrefix+t.TS && !e.Since.After(until) {
			b.threads.Set(key, nil)
		}
	}
}

// refresh makes the edits that wait, as far as the rate limit allows. One that fails is no failure of the receiver.
func (b *Bot) refresh(ctx context.Context, log *slog.Logger) error {
	if len(notesOf[waitingEdit](b, editPrefix)) == 0 { // then it must not make a new edit wait for the turn
		return notifiers.ErrNothingToRefresh
	}
	b.editor.turn.Lock()
	defer b.editor.turn.Unlock()
	if time.Now().Before(b.editor.restUntil) {
		return notifiers.ErrNothingToRefresh
	}

	for _, e := range notesOf[waitingEdit](b, editPrefix) {
		if time.Since(e.Since) > keepEditFor {
			b.forgetEdits(e.thread, e.Since)
			continue
		}
		err := attempt{b, notifiers.NoGate{}}.tryEdit(ctx, e.thread, post{text: e.Text, blocks: e.Blocks.BlockSet}, e.Since)
		if errors.Is(err, errEditWaits) && !errors.Is(err, errEditPaced) {
			b.editor.restUntil = time.Now().Add(editPause)
			if ctx.Err() == nil {
				log.Warn("a message in Slack is out of date, and will be edited later", "error", err)
			}
			break
		}
	}
	return notifiers.ErrNothingToRefresh
}

// CanSpareEdit reports whether an edit now would make no message wait for the rate limit.
func (b *Bot) CanSpareEdit() bool { return b.editLimiter.Tokens() >= spareEdits }

// Edit replaces a message. Its error wraps [notifiers.ErrRejected] if that message can never be edited.
func (b *Bot) Edit(ctx context.Context, channel, ts, text string, blocks []slackapi.Block) error {
	b.editor.turn.Lock()
	defer b.editor.turn.Unlock()
	err := attempt{b, notifiers.NoGate{}}.tryEdit(ctx, thread{Channel: channel, TS: ts}, post{text: text, blocks: blocks}, time.Now())
	if errors.Is(err, errThreadGone) {
		return notifiers.ErrRejected
	}
	return err
}
