package engine

// A FiringView is what names a firing alert. It costs far less than an Alert, whose annotations must be written.
type FiringView struct {
	Labels map[string]string // they must not be changed
	Held   bool              // see Alert.Held
}

// FiringViews lists every firing alert, in no order.
func (e *Engine) FiringViews() (views []FiringView) {
	if a := e.blindness.firing; a != nil {
		views = append(views, FiringView{Labels: a.Labels})
	}
	for _, r := range e.restored {
		for _, a := range r.alerts {
			views = append(views, FiringView{Labels: a.Labels, Held: a.Held})
		}
	}
	for g := range e.groupsAndLogs() {
		if g.firing == 0 {
			continue
		}
		for s, a := range e.alerts(g) {
			if a.isFiring() {
				views = append(views, FiringView{Labels: s.labels(a.rule, a.severity), Held: a.held})
			}
		}
	}
	return views
}
