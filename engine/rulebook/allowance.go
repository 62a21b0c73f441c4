package rulebook

import (
	"slices"

	"lagwatch/engine/model"
	"lagwatch/rules"
)

// A team's rules take time and memory on every subject that they match, and all teams share one loop. So each team has
// an allowance, in units of [rules.Rule.Cost]. It grows with the team, as lagwatch's own work on the team's groups does.
const (
	baseAllowance         = 400_000
	allowancePerPartition = 100
)

// An account holds one team's rules.
type account struct {
	rules     []*rules.Rule
	suspended []*rules.Rule // those that do not fit; the next reload tries them again
	counted   int           // the team's partitions when its rules were last counted
	added     int           // since then
}

func openAccounts(ruleSet []*rules.Rule) map[string]*account {
	accounts := map[string]*account{}
	for _, r := range ruleSet {
		if r.Team == "" {
			continue
		}
		if accounts[r.Team] == nil {
			accounts[r.Team] = &account{}
		}
		accounts[r.Team].rules = append(accounts[r.Team].rules, r)
	}
	return accounts
}

// NoteTeamGrew has a team's rules counted again before the next judging, once it has grown by a tenth.
func (b *Book) NoteTeamGrew(team string) {
	if a := b.accounts[team]; a != nil {
		a.added++
		b.accountsAreDue = b.accountsAreDue || a.isDue()
	}
}

func (a *account) isDue() bool { return a.added > a.counted/10 || a.counted == 0 }

// suspendCostlyRules reports whether it has suspended any.
func (b *Book) suspendCostlyRules() (changed bool) {
	b.accountsAreDue = false
	for team, h := range b.dueHoldings() {
		changed = b.accounts[team].settle(b.cluster.Name, *h) || changed
	}
	return changed
}

// holdings are what one team owns.
type holdings struct {
	groups []*model.Group
	topics []*model.Topic
}

// dueHoldings gives the holdings of each team whose account is due. Topics count only for a team that has a rule on logs.
func (b *Book) dueHoldings() map[string]*holdings {
	due, withTopics := map[string]*holdings{}, map[string]*holdings{}
	for team, a := range b.accounts {
		if !a.isDue() {
			continue
		}
		due[team] = &holdings{}
		if slices.ContainsFunc(a.rules, func(r *rules.Rule) bool { return r.Scope == rules.Log }) {
			withTopics[team] = due[team]
		}
	}
	for _, g := range b.cluster.Listed {
		if h := due[g.Team]; h != nil {
			h.groups = append(h.groups, g)
		}
	}
	if len(withTopics) == 0 {
		return due
	}
	for name, t := range b.cluster.Topics {
		if h := withTopics[ownerOfTopic(b.overrides, b.cluster.Name, name)]; h != nil {
			h.topics = append(h.topics, t)
		}
	}
	return due
}

// settle keeps the cheapest rules, so that one costly rule stops no other.
func (a *account) settle(cluster string, h holdings) (changed bool) {
	a.counted, a.added = len(h.topics), 0
	for _, g := range h.groups {
		for _, s := range g.Topics {
			a.counted += len(s.Positions)
		}
	}
	costs := map[*rules.Rule]int{}
	for _, r := range a.rules {
		costs[r] = r.Cost() * h.countSubjects(r, cluster)
	}
	slices.SortStableFunc(a.rules, func(x, y *rules.Rule) int { return costs[x] - costs[y] })

	left := baseAllowance + allowancePerPartition*a.counted
	for i, r := range a.rules {
		left -= costs[r]
		if left < 0 {
			a.suspended = append(a.suspended, a.rules[i:]...)
			a.rules = a.rules[:i]
			return true
		}
	}
	return false
}

func (h holdings) countSubjects(r *rules.Rule, cluster string) (count int) {
	if r.Scope == rules.Log {
		for _, t := range h.topics {
			if r.Applies(cluster, "", t.Name) {
				count++
			}
		}
		return count
	}
	for _, g := range h.groups {
		if r.Scope == rules.Group && r.Applies(cluster, g.Name, "") {
			count++
		}
		for _, s := range g.Topics {
			switch {
			case r.Scope == rules.Group || !r.Applies(cluster, g.Name, s.Topic.Name):
			case r.Scope == rules.Topic:
				count++
			default:
				count += len(s.Positions)
			}
		}
	}
	return count
}

func (b *Book) isSuspended(r *rules.Rule) bool {
	a := b.accounts[r.Team]
	return a != nil && slices.Contains(a.suspended, r)
}

// Suspended gives the names of the rules that do not fit in their team's allowance, by team.
func (b *Book) Suspended() map[string][]string {
	names := map[string][]string{}
	for team, a := range b.accounts {
		for _, r := range a.suspended {
			names[team] = append(names[team], r.Name)
		}
	}
	return names
}
