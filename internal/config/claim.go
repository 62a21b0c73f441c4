package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/text/pattern"
	"lagwatch/internal/text/yamldoc"
)

// DateClaims takes when the team first made each of its earlier claims, and returns the same for its present ones.
// Those that are new date from now.
func (t *Team) DateClaims(earlier map[string]time.Time, now time.Time) map[string]time.Time {
	t.claimedAt = map[string]time.Time{}
	for limits, patterns := range map[string][]yamldoc.Pattern{t.claimLimits(): t.Groups, t.topicClaimLimits(): t.Topics} {
		for _, p := range patterns {
			key := claimKey(p, limits)
			t.claimedAt[key] = cmp.Or(earlier[key], now)
		}
	}
	return t.claimedAt
}

// claimLimits is part of each claim, since a pattern whose exclusion is dropped claims other groups than before.
func (t *Team) claimLimits() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", t.ExcludeGroups, t.InClusters)))
}

func (t *Team) topicClaimLimits() string { return "topic " + t.claimLimits() }

func claimKey(p yamldoc.Pattern, limits string) string { return limits + " " + p.String() }

// claims gives an override for each set of patterns that are as strong as each other.
func (t *Team) claims() (overrides []rulebook.Override) {
	clusters, excluded := yamldoc.AnyOf(t.InClusters), yamldoc.AnyOf(t.ExcludeGroups)
	labels := map[string]string{alerting.TeamLabel: t.name}
	for claim, groups := range t.byStrength(t.Groups, t.claimLimits()) {
		overrides = append(overrides, rulebook.Override{Claim: &claim, Cluster: clusters, Group: yamldoc.AnyOf(groups), ExcludeGroup: excluded, Labels: labels})
	}
	for claim, topics := range t.byStrength(t.Topics, t.topicClaimLimits()) {
		overrides = append(overrides, rulebook.Override{Claim: &claim, Cluster: clusters, Topic: yamldoc.AnyOf(topics)})
	}
	return overrides
}

func (t *Team) byStrength(all []yamldoc.Pattern, limits string) map[rulebook.Claim][]yamldoc.Pattern {
	patterns := map[rulebook.Claim][]yamldoc.Pattern{}
	for _, p := range all {
		if p.Regexp() == nil {
			continue
		}
		claim := rulebook.Claim{Since: t.claimedAt[claimKey(p, limits)], IsCatchAll: pattern.IsCatchAll(p.Regexp())}
		if !slices.ContainsFunc(patterns[claim], func(other yamldoc.Pattern) bool { return other.String() == p.String() }) {
			patterns[claim] = append(patterns[claim], p)
		}
	}
	return patterns
}
