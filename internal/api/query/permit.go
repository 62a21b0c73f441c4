package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/internal/config/access"
	"lagwatch/notifiers/silence"
)

// Permit gives a silence as a user may add it, or an [access.Refusal].
//
// A silence by someone who is no admin must match only their teams' groups. It also gets a matcher on the team, so that
// it cannot reach a group which appears later, or which lagwatch cannot see at present.
func (s *Set) Permit(ctx context.Context, u access.User, wanted silence.Silence) (silence.Silence, error) {
	if err := s.AccessPolicy().CheckLength(wanted.EndsAt.Sub(wanted.StartsAt)); err != nil || u.IsAdmin {
		return wanted, err
	}
	if len(u.Teams) == 0 {
		return wanted, u.Beyond("")
	}
	wanted.Team = u.Teams[0]
	if i := slices.IndexFunc(u.Teams, func(team string) bool { return isConfined(wanted.Matchers, []string{team}) }); i >= 0 {
		wanted.Team = u.Teams[i]
	}
	if isConfined(wanted.Matchers, u.Teams) {
		return wanted, nil
	}
	if _, err := s.ownShareOf(ctx, u, wanted.Matchers); err != nil {
		return wanted, err
	}
	return s.PermitOwnPart(u, wanted)
}

// PermitOwnPart narrows a silence to the groups of a user's teams, of which they must have one.
func (*Set) PermitOwnPart(u access.User, wanted silence.Silence) (silence.Silence, error) {
	wanted.Team = cmp.Or(wanted.Team, u.Teams[0])
	own, err := teamMatcher(silence.AnyOf, u.Teams)
	wanted.Matchers = append(slices.Clone(wanted.Matchers), own)
	return wanted, err
}

// MayExpire returns an [access.Refusal] unless a silence is of the user's teams' groups alone.
func (s *Set) MayExpire(ctx context.Context, u access.User, added silence.Silence) error {
	switch {
	case u.IsAdmin || isConfined(added.Matchers, u.Teams):
		return nil
	case len(u.Teams) == 0:
		return u.Beyond("")
	}
	reach, err := s.ownShareOf(ctx, u, added.Matchers)
	if err == nil && (reach.GroupCount == 0 || len(reach.Missing) > 0) {
		return u.Beyond("for all that lagwatch can tell, that silence")
	}
	return err
}

// ownShareOf gives what some matchers reach, or a refusal if any of that is not of the user's teams.
func (s *Set) ownShareOf(ctx context.Context, u access.User, matchers []silence.Matcher) (Reach, error) {
	others, err := teamMatcher(silence.NoneOf, u.Teams)
	if err != nil {
		return Reach{}, err
	}
	beyond, err := GetReach.Ask(ctx, s, reachQuery{matchers: append(slices.Clone(matchers), others)})
	if err != nil {
		return Reach{}, err
	}
	if names := slices.Concat(beyond.Groups, beyond.Alerts); len(names) > 0 {
		refusal := u.Beyond(fmt.Sprintf("%.200q", names[0]))
		return Reach{}, fmt.Errorf("%w, or add the matcher %s=%s", refusal, alerting.TeamLabel, u.Teams[0])
	}
	return GetReach.Ask(ctx, s, reachQuery{matchers: matchers})
}

// isConfined reports whether one of some matchers names one of some teams, or all of them as teamMatcher does.
func isConfined(matchers []silence.Matcher, teams []string) bool {
	hasMatcherFor := func(teams ...string) bool {
		own, err := teamMatcher(silence.AnyOf, teams)
		return err == nil && slices.ContainsFunc(matchers, func(m silence.Matcher) bool { return m.String() == own.String() })
	}
	return len(teams) > 0 && (hasMatcherFor(teams...) || slices.ContainsFunc(teams, func(team string) bool { return hasMatcherFor(team) }))
}

// teamMatcher takes [silence.AnyOf] or [silence.NoneOf].
func teamMatcher(of func(label string, values ...string) string, teams []string) (m silence.Matcher, err error) {
	if m.UnmarshalText([]byte(of(alerting.TeamLabel, teams...))) != nil {
		return m, access.Refusal("you are in too many teams to name them all; say which you mean, with a matcher such as team=payments")
	}
	return m, nil
}

// PermitAck gives a request as a user may make it, or an [access.Refusal]. Of a storm, they acknowledge their own teams' part.
func (s *Set) PermitAck(ctx context.Context, u access.User, id string, request AckRequest) (AckRequest, error) {
	if u.IsAdmin {
		return request, nil
	}
	in, err := s.incident(ctx, Query{}, id)
	switch {
	case err != nil:
	case in.IsStorm() && len(u.Teams) > 0:
		request.Teams = u.Teams
	case !u.MayActFor(in.Labels[alerting.TeamLabel]):
		err = u.Beyond("that incident")
	}
	return request, err
}
