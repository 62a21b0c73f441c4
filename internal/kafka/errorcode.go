package kafka

import (
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
)

// A codeError is an error code from a broker, in words. It unwraps to the code, so that callers can
// test for one with errors.Is.
type codeError struct {
	code kafkago.Error
	text string
}

func (e codeError) Error() string { return e.text }
func (e codeError) Unwrap() error { return e.code }

// CodeError words an error code other than 0.
func CodeError(code kafkago.Error) error {
	return codeError{code: code, text: fmt.Sprintf("the broker answered %q (error %d)", code.Title(), int(code))}
}

// A Resource is a topic or a group, as errors name it.
type Resource struct {
	Name      string // such as "the group billing"
	ACLAdvice string // what to grant if access is denied
}

// Err words an error code that a broker gave for the resource. It returns nil for code 0.
func (r Resource) Err(code kafkago.Error) error {
	switch code {
	case 0:
		return nil
	case kafkago.GroupAuthorizationFailed, kafkago.TopicAuthorizationFailed:
		return codeError{code: code, text: fmt.Sprintf("access to %s is denied; %s", r.Name, r.ACLAdvice)}
	default:
		return fmt.Errorf("for %s %w", r.Name, CodeError(code))
	}
}
