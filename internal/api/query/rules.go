package query

import (
	"context"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/yamldoc"
)

// Rules lists the rules that are in force, and says how the last reload went.
type Rules struct {
	At     time.Time    `json:"at"`
	Rules  []view.Rule  `json:"rules"`
	Reload ReloadStatus `json:"reload"`

	TeamProblems []*yamldoc.Problem `json:"team_problems"` // the errors and warnings of the teams' files
	Gaps
}

// ListRules sums each rule's counts over the clusters and replicas.
var ListRules = serve(&Question[Query, Rules]{
	path:   "rules",
	params: clusterOnly,
	answer: (*Set).rules,
	merge:  adding((*Rules).add),
	finish: (*Rules).addMistakes,
})

// addMistakes marks each rule whose file is broken, since what is in force is then not what the file says.
func (all *Rules) addMistakes(_ context.Context, s *Set, _ Query) error {
	all.TeamProblems = []*yamldoc.Problem{}
	for _, team := range s.TeamFiles() {
		all.TeamProblems = append(all.TeamProblems, team.Problems...)
	}
	problems := slices.Concat(all.Reload.Problems, all.TeamProblems)
	for i := range all.Rules {
		r := &all.Rules[i]
		isInFile := func(p *yamldoc.Problem) bool {
			return !p.Warning && p.File != "" && strings.HasPrefix(r.File, p.File+":")
		}
		isOfTeam := func(t Team) bool { return t.Name == r.Team && !t.OK }
		switch {
		case slices.ContainsFunc(problems, isInFile) || slices.ContainsFunc(s.TeamFiles(), isOfTeam):
			r.Shown = view.Phrase{Text: "its file is broken", Tone: view.Warning}
		case r.Health == "unmatched":
			r.Shown = view.Phrase{Text: "matches nothing"}
		case r.Health == "unknown":
			r.Shown = view.Phrase{Text: "stays unknown", Tone: view.Unknown}
		default:
			r.Shown = view.Phrase{Text: r.Health, Tone: view.Good}
		}
	}
	return nil
}

func (s *Set) rules(ctx context.Context, q Query) (Rules, error) {
	all := Rules{At: now(), Rules: []view.Rule{}, Reload: s.ReloadStatus()}
	err := s.each(q, func(w *Watched) error {
		views, err := w.rules(ctx)
		all.add(Rules{Rules: views})
		return err
	})
	return all, err
}

func readRules(visit visit) (rules []view.Rule, err error) {
	var count view.RuleCount
	if err := tour(visit, count.Begin, count.Add); err != nil {
		return nil, err
	}
	err = visit(func(e *engine.Engine) { rules = count.Finish(e) })
	return rules, err
}

// add takes a rule for unmatched only if it is so everywhere, and for unknown if it is so anywhere.
func (all *Rules) add(other Rules) {
	for _, rule := range other.Rules {
		i := slices.IndexFunc(all.Rules, func(sum view.Rule) bool { return sum.Name == rule.Name && sum.Team == rule.Team })
		if i < 0 {
			all.Rules = append(all.Rules, rule)
			continue
		}
		sum := &all.Rules[i]
		sum.Subjects += rule.Subjects
		sum.Pending += rule.Pending
		sum.Firing += rule.Firing
		if sum.Health == "unmatched" || rule.Health == "unknown" {
			sum.Health = rule.Health
		}
	}
}
