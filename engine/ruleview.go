package engine

import "time"

// A RuleView is a loaded rule, and how it is doing.
type RuleView struct {
	Name     string `json:"name"`
	Scope    string `json:"scope"`
	Severity string `json:"severity"`
	Expr     string `json:"expr"`
	File     string `json:"file"`
	Subjects int    `json:"subjects"` // that it matches
	Pending  int    `json:"pending"`
	Firing   int    `json:"firing"`
	// Health is "ok", or "unmatched" if the rule has no subjects, or "unknown" if it has long been neither true nor
	// false on any of them.
	Health string `json:"health"`

	Team   string            `json:"team,omitempty"` // whose groups alone it judges
	Labels map[string]string `json:"-"`              // those written in the rule; they must not be changed
}

// Rules lists the loaded rules, in order.
func (e *Engine) Rules() []RuleView {
	views := make([]RuleView, len(e.rules))
	viewOf := map[*rule]*RuleView{}
	for i, r := range e.rules {
		views[i] = RuleView{
			Name: r.Name, Scope: r.Scope.String(), Severity: r.Severity.String(), Expr: r.Expr.String(), File: r.Origin(),
			Team: r.Team, Labels: r.Labels,
		}
		viewOf[r] = &views[i]
	}
	for g := range e.groupsAndLogs() {
		for s := range e.subjects(g) {
			for _, r := range s.rules() {
				viewOf[r].Subjects++
			}
			for _, a := range s.alerts() {
				if a.isFiring() {
					viewOf[a.rule].Firing++
				} else {
					viewOf[a.rule].Pending++
				}
			}
		}
	}
	for r, view := range viewOf {
		view.Health = e.ruleHealth(r, view.Subjects)
	}
	return views
}

func (e *Engine) ruleHealth(r *rule, subjects int) string {
	// A rule with a window is unknown until that has filled, which is no fault.
	tolerated := 5 * time.Minute
	for _, call := range r.Windows() {
		tolerated = max(tolerated, time.Duration(call.Argument)*time.Second)
	}
	switch {
	case subjects == 0 && e.ready:
		return "unmatched"
	case r.unknownFor(e.now) > tolerated:
		return "unknown"
	default:
		return "ok"
	}
}
