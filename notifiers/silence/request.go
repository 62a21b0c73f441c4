package silence

import (
	"cmp"
	"errors"
	"time"

	"lagwatch/internal/text/yamldoc"
)

// longestCatchUp ends a silence that waits for its groups to catch up, unless the request gives another limit.
const longestCatchUp = 24 * time.Hour

var errNoEnd = errors.New(`say how long it lasts, with one of "for" and a future "ends_at", or with "until_caught_up"`)

// A Request asks for a silence. It needs one of For and EndsAt, or UntilCaughtUp.
type Request struct {
	Matchers      []Matcher `json:"matchers"`
	StartsAt      time.Time `json:"starts_at,omitzero"` // by default now
	EndsAt        time.Time `json:"ends_at,omitzero"`
	For           string    `json:"for,omitempty"`
	UntilCaughtUp bool      `json:"until_caught_up"`
	Author        string    `json:"author"`
	Reason        string    `json:"reason"`
}

// LimitCatchUp keeps a request that gives no end of its own within the longest silence that is allowed.
func (r *Request) LimitCatchUp(longest time.Duration) {
	if r.UntilCaughtUp && r.For == "" && r.EndsAt.IsZero() {
		r.For = min(longest, longestCatchUp).String()
	}
}

// Silence returns the silence that the request asks for, with its start and end worked out. It has no id yet.
func (r Request) Silence(now time.Time) (Silence, error) {
	start := cmp.Or(r.StartsAt, now)
	end, err := r.end(start, now)
	return Silence{
		Matchers:      r.Matchers,
		StartsAt:      start,
		EndsAt:        end,
		UntilCaughtUp: r.UntilCaughtUp,
		Author:        r.Author,
		Reason:        r.Reason,
	}, err
}

func (r Request) end(start, now time.Time) (time.Time, error) {
	hasLength := r.For != ""
	hasEnd := !r.EndsAt.IsZero()
	switch {
	case hasLength && !hasEnd:
		var length yamldoc.Duration
		err := length.UnmarshalText([]byte(r.For))
		return start.Add(time.Duration(length)), err
	case !hasLength && r.EndsAt.After(now):
		return r.EndsAt, nil
	case !hasLength && !hasEnd && r.UntilCaughtUp:
		return start.Add(longestCatchUp), nil
	default:
		return time.Time{}, errNoEnd
	}
}
