package notifiers

import (
	"errors"
	"strings"
	"time"
)

var (
	// ErrRejected marks a refusal of the message itself. An outbox then tries it in a plainer form.
	ErrRejected = errors.New("the receiver rejected the message")
	// ErrWithdrawn is the answer of a [Gate] that has closed.
	ErrWithdrawn = errors.New("the message must no longer be sent")
	// ErrNothingToRefresh says that a refresh has shown neither that the receiver works nor that it fails.
	ErrNothingToRefresh = errors.New("nothing to send again")
)

// LongestPause bounds a Retry-After. Asking too early costs one more refusal, and waiting too long costs a page.
const LongestPause = 2 * time.Minute

// A Class says whether a failed message is worth retrying, and when.
type Class uint8

// The classes of error.
const (
	Transient       Class = iota // retry with backoff
	NeedsOperator                // retry rarely: the message can be sent once someone fixes a token or an address
	Rejected                     // retry in a plainer form: the message itself may be at fault
	PartlyDelivered              // do not retry: some people have it, and waiting for the others would hold back their next one
)

// An Error is a failure whose class is known, such as a response that is not a success.
type Error struct {
	Class      Class
	Status     int // of HTTP; 0 if that was a success
	Text       string
	Word       string // Slack's code for the error; may be empty
	Hint       string // what the operator can do; may be empty
	RetryAfter time.Duration
}

func (e *Error) Error() string { return strings.TrimSuffix(e.Text+"; "+e.Hint, "; ") }

// Is makes every error of the class Rejected an [ErrRejected].
func (e *Error) Is(target error) bool { return target == ErrRejected && e.Class == Rejected }

// ClassOf takes any failure that is no response, such as a network's, to be transient.
func ClassOf(err error) Class {
	refused, isResponse := errors.AsType[*Error](err)
	switch {
	case isResponse:
		return refused.Class
	case errors.Is(err, ErrRejected):
		return Rejected
	default:
		return Transient
	}
}
