package model

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// A rollout is over, finished or not, once no member has come or gone for this long.
	rolloutPause = 5 * time.Minute
	// A group that had no members for longer than this was down, and has been brought back.
	longestDowntime = time.Minute
	// Members that had run for less than this are a job's, or are crashing.
	settledAfter = 5 * time.Minute
	// A trouble that begins within this time of a rollout is said to follow it.
	justAfter = 5 * time.Minute
)

// A Rollout is a group's latest run of membership changes. If that replaced every member, it looks like a deploy.
type Rollout struct {
	startedAt  series.Timestamp // when the first of the old members left
	changedAt  series.Timestamp
	finishedAt series.Timestamp // when only new members were left; 0 until then
	isEmpty    bool             // the last change left no members
}

// note takes the members that a group has now, and those that have just left.
func (r *Rollout) note(members, departed []*Member, at series.Timestamp) {
	wasDown := r.isEmpty && at.Sub(r.changedAt) > longestDowntime
	if r.startedAt == 0 || r.finishedAt != 0 || wasDown || at.Sub(r.changedAt) > rolloutPause {
		hadSettled := func(m *Member) bool { return at.Sub(m.JoinedAt) >= settledAfter }
		if !slices.ContainsFunc(departed, hadSettled) {
			return
		}
		*r = Rollout{startedAt: at}
	}
	r.changedAt = at
	r.isEmpty = len(members) == 0

	// A new member may join shortly before the one that it replaces leaves.
	isOld := func(m *Member) bool { return r.startedAt.Sub(m.JoinedAt) >= settledAfter }
	if !r.isEmpty && !slices.ContainsFunc(members, isOld) {
		r.finishedAt = at
	}
}

// JustBefore gives when a finished rollout started, if a trouble began during it or just after. Otherwise it gives 0.
// Members that were replaced because of a trouble left only after its onset.
func (r Rollout) JustBefore(onset series.Timestamp, slack time.Duration) series.Timestamp {
	beganEarlier := onset < r.startedAt.Add(-min(slack, 15*time.Second))
	if r.finishedAt == 0 || beganEarlier || onset.Sub(r.finishedAt) > justAfter {
		return 0
	}
	return r.startedAt
}
