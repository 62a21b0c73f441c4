package notifiers

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"lagwatch/notifiers/netguard"
)

// ErrRejected marks a refusal of the message itself. An [Outbox] then tries it in a plainer form.
var ErrRejected = errors.New("the receiver rejected the message")

// An errorClass says whether a failed message is worth retrying, and when.
type errorClass uint8

const (
	transient       errorClass = iota // retry with backoff
	needsOperator                     // retry rarely: the message can be sent once someone fixes a token or an address
	rejected                          // retry in a plainer form: the message itself may be at fault
	partlyDelivered                   // do not retry: some people have it, and waiting for the others would hold back their next one
)

// A receiverError is a response from a receiver that is not a success.
type receiverError struct {
	class      errorClass
	status     int // of HTTP; 0 if that was a success
	text       string
	word       string // Slack's code for the error; may be empty
	hint       string // what the operator can do; may be empty
	retryAfter time.Duration
}

func (e *receiverError) Error() string { return strings.TrimSuffix(e.text+"; "+e.hint, "; ") }

func (e *receiverError) Is(target error) bool { return target == ErrRejected && e.class == rejected }

// classOf takes any failure that is no response, such as a network's, to be transient.
func classOf(err error) errorClass {
	refused, isResponse := errors.AsType[*receiverError](err)
	switch {
	case isResponse:
		return refused.class
	case errors.Is(err, ErrRejected):
		return rejected
	case errors.Is(err, netguard.ErrRefused):
		return needsOperator
	default:
		return transient
	}
}

func errorForStatus(status int) *receiverError {
	e := &receiverError{status: status, text: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))}
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		e.class = transient
	case status/100 == 3:
		e.class = needsOperator
		e.hint = "redirects are not followed, so give the final address"
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		status == http.StatusNotFound, status == http.StatusGone:
		e.class = needsOperator
		e.hint = "check the address and credentials, and that the receiver is still active"
	default:
		e.class = rejected
		e.hint = "check that the receiver takes this format, and the key if it needs one"
	}
	return e
}
