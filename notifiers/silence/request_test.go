package silence

import (
	"testing"
	"time"
)

func TestWhenARequestedSilenceEnds(t *testing.T) {
	now := time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
	later := now.Add(time.Hour)
	const refused = 0
	for name, test := range map[string]struct {
		request Request
		endsIn  time.Duration
	}{
		"a length":                     {Request{For: "2h"}, 2 * time.Hour},
		"a length from a later start":  {Request{For: "2h", StartsAt: later}, 3 * time.Hour},
		"an end":                       {Request{EndsAt: later}, time.Hour},
		"until caught up":              {Request{UntilCaughtUp: true}, 24 * time.Hour},
		"until caught up, with length": {Request{UntilCaughtUp: true, For: "72h"}, 72 * time.Hour},
		"until caught up, with an end": {Request{UntilCaughtUp: true, EndsAt: later}, time.Hour},
		"no end":                       {Request{}, refused},
		"a length and an end":          {Request{For: "2h", EndsAt: later}, refused},
		"an end that has passed":       {Request{UntilCaughtUp: true, EndsAt: now}, refused},
		"a length that is no time":     {Request{For: "soon"}, refused},
	} {
		s, err := test.request.Silence(now)
		switch {
		case test.endsIn == refused && err == nil:
			t.Errorf("%s was accepted, and ends at %s", name, s.EndsAt)
		case test.endsIn != refused && (err != nil || s.EndsAt.Sub(now) != test.endsIn):
			t.Errorf("%s ends in %s, want %s; error: %v", name, s.EndsAt.Sub(now), test.endsIn, err)
		}
	}
}

func TestNoTeamUsesUpTheSilencesOfOthers(t *testing.T) {
	var list List
	for list.CheckRoomFor(Silence{Team: "search"}) == nil {
		list = list.With(Silence{Team: "search"})
	}
	if len(list) != teamLimit.count || list.CheckRoomFor(Silence{Team: "payments"}) != nil || list.CheckRoomFor(Silence{}) != nil {
		t.Errorf("search has %d, and others have no room", len(list))
	}
}
