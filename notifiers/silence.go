package notifiers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	maxSilence     = 366 * 24 * time.Hour
	maxMatchers    = 32
	maxSilenceText = 1024 // bytes of an author or a reason
)

// A Silence stops messages about the alerts that it matches, except the resolves of those already told.
type Silence struct {
	ID       string    `json:"id"`
	Matchers []Matcher `json:"matchers"` // all must match
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at"`
	// It ends sooner, once it has held back a warning or critical alert and none that it matches fires any more.
	UntilCaughtUp bool   `json:"until_caught_up"`
	Author        string `json:"author"`
	Reason        string `json:"reason"`
}

// Check says what is wrong with a silence, and the cure.
func (s Silence) Check() error {
	switch {
	case len(s.Matchers) > maxMatchers:
		return fmt.Errorf("a silence can have at most %d matchers", maxMatchers)
	case !slices.ContainsFunc(s.Matchers, func(m Matcher) bool { return !m.matches(nil) }):
		return errors.New(`a silence needs a matcher that some alerts fail, such as group=billing; to silence all, write alertname=~".+"`)
	case !s.EndsAt.After(s.StartsAt) || s.EndsAt.Sub(s.StartsAt) > maxSilence:
		return errors.New("a silence must end after it starts, and within a year")
	case strings.TrimSpace(s.Author) == "" || strings.TrimSpace(s.Reason) == "":
		return errors.New("a silence needs an author and a reason, for whoever finds it later")
	case len(s.Author) > maxSilenceText || len(s.Reason) > maxSilenceText:
		return fmt.Errorf("an author or a reason can have at most %d bytes", maxSilenceText)
	}
	return nil
}

// Mutes reports whether the silence is in force on an alert.
func (s Silence) Mutes(labels map[string]string, at time.Time) bool {
	return !at.Before(s.StartsAt) && at.Before(s.EndsAt) && matchesAll(s.Matchers, labels)
}
