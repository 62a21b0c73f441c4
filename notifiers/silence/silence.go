// Package silence has silences, the label matchers that they share with routes, and the requests that ask for them.
// The dispatcher keeps and saves the list, and the incidents apply it.
package silence

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"lagwatch/internal/text/pattern"
)

const (
	maxSilence     = 366 * 24 * time.Hour
	maxMatchers    = 32
	maxSilenceText = 1024 // bytes of an author or a reason
)

// StormLabel is a label that only silences see. It has the id of the storm that an alert's incident is part of.
const StormLabel = "storm"

// InStorm gives an alert's labels as silences see them. The id may be empty.
func InStorm(labels map[string]string, id string) map[string]string {
	if id != "" {
		labels = maps.Clone(labels)
		labels[StormLabel] = id
	}
	return labels
}

// A Silence stops messages about the alerts that it matches. A receiver that was already notified of such an
// alert still gets its resolve.
type Silence struct {
	ID       string    `json:"id"`
	Matchers []Matcher `json:"matchers"` // all must match
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at"`
	// UntilCaughtUp ends the silence early, once it has muted a warning or critical alert and all such alerts
	// have resolved.
	UntilCaughtUp bool   `json:"until_caught_up"`
	Author        string `json:"author"`
	Reason        string `json:"reason"`
	// Team is that of whoever added it, and it counts against that team's limits. It is empty for an admin's.
	Team string `json:"team,omitempty"`
}

// Check returns an error that says what is wrong with a silence and how to fix it, or nil.
func (s Silence) Check() error {
	switch {
	case len(s.Matchers) > maxMatchers:
		return fmt.Errorf("a silence can have at most %d matchers", maxMatchers)
	case s.Cost() > pattern.MaxCost: // a silence's patterns count as one
		return pattern.ErrTooCostly
	case MatchesAll(s.Matchers, nil): // it would match even an alert with no labels
		return errors.New(`a silence needs a matcher that some alerts fail, such as group=billing; ` +
			`to silence all, write alertname=~".+"`)
	case !s.EndsAt.After(s.StartsAt) || s.EndsAt.Sub(s.StartsAt) > maxSilence:
		return errors.New("a silence must end after it starts, and within a year")
	case strings.TrimSpace(s.Author) == "" || strings.TrimSpace(s.Reason) == "":
		return errors.New("a silence needs an author and a reason, for whoever finds it later")
	case len(s.Author) > maxSilenceText || len(s.Reason) > maxSilenceText:
		return fmt.Errorf("an author or a reason can have at most %d bytes", maxSilenceText)
	}
	return nil
}

// Cost is a measure of the memory and the time that the silence's patterns need.
func (s Silence) Cost() (cost int) {
	for _, m := range s.Matchers {
		if m.pattern != nil {
			cost += m.pattern.cost
		}
	}
	return cost
}

// Mutes reports whether the silence is active at a time, and matches an alert's labels.
func (s Silence) Mutes(labels map[string]string, at time.Time) bool {
	return !at.Before(s.StartsAt) && at.Before(s.EndsAt) && MatchesAll(s.Matchers, labels)
}
