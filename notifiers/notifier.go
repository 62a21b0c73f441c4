// Package notifiers holds what all receivers share: the message, its wording, and the errors of sending it.
//
// An incident is one group's time from its first alert until its last resolves.
// Each [Message] carries all that one receiver is to know of one incident. The package incident decides which receivers
// are behind, outbox brings them up to date, and each service has a package with its [Notifier].
package notifiers

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// A Notifier makes one attempt to deliver a message, and an outbox retries its errors. It must be safe for concurrent use.
type Notifier interface {
	Notify(ctx context.Context, gate Gate, m Message) error
}

// Traits are what the incidents need to know of a receiver.
type Traits struct {
	// Address tells a receiver that has been renamed from one that leads somewhere else. See [AddressOf].
	Address string
	// HearsStorms is for a service that does no grouping of its own. It gets one message for a storm.
	HearsStorms bool
	// IgnoresStrayResolves is for a service that shows nobody the resolve of a page which it does not have.
	IgnoresStrayResolves bool
}

// AddressOf hashes what decides where a receiver's messages arrive. The hash is stored, and is too short to betray a secret.
func AddressOf(parts ...string) string { return Hash(strings.Join(parts, "\n"))[:8] }

// A Receiver is a notifier, together with the other work that its service needs.
type Receiver struct {
	Notifier
	Traits
	// Refresh may be nil. It does the work between messages, such as posting alerts that would otherwise expire.
	// An error other than [ErrNothingToRefresh] counts as the receiver's failure.
	Refresh      func(ctx context.Context, log *slog.Logger) error
	RefreshEvery time.Duration
}

// A Gate lets the sender of a message stop an attempt that has begun.
type Gate interface {
	// StillWanted returns [ErrWithdrawn] if the message has been overtaken or silenced, or another replica may own its
	// group. A notifier calls it as each request leaves.
	StillWanted() error
	// AwaitPace waits until a rate limit allows another request. Meanwhile the attempt can be cancelled without a doubt
	// about what was sent.
	AwaitPace(ctx context.Context, limiter *rate.Limiter) error
}

// NoGate is the [Gate] of a request that nothing withdraws.
type NoGate struct{}

// StillWanted implements [Gate].
func (NoGate) StillWanted() error { return nil }

// AwaitPace implements [Gate].
func (NoGate) AwaitPace(ctx context.Context, limiter *rate.Limiter) error { return limiter.Wait(ctx) }

// Notes is a key-value store for what a notifier must remember across a restart, such as the Slack thread of an
// incident. It must be safe for concurrent use.
type Notes interface {
	Get(key NoteKey) []byte
	Set(key NoteKey, value []byte) // nil deletes
	All() map[NoteKey][]byte
	// TakeTurn lets one writer at a time at the notes named [SharedPrefix] and key, and gives it those of every receiver
	// and replica. complete is false if a replica did not answer.
	TakeTurn(ctx context.Context, cluster, key string) (notes []json.RawMessage, complete bool, end func(), err error)
}

// SharedPrefix begins the name of a note that other receivers and replicas read. No other note leaves the process.
const SharedPrefix = "shared/"

// A NoteKey names a note about one incident.
type NoteKey struct {
	Subject
	Name string
}

// Note gives the key of one of the subject's notes.
func (s Subject) Note(name string) NoteKey { return NoteKey{s, name} }

// A Secret is a credential. It is a function so that no way of printing it can show its value.
type Secret func() string

// Hide makes a secret of some text.
func Hide(text string) Secret {
	text = strings.TrimSpace(text) // a secret that was read from a file ends in a newline
	return func() string { return text }
}
