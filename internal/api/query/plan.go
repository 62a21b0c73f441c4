package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/capacity"
	"lagwatch/engine/model"
	"lagwatch/internal/api/view"
)

// A Plan says how each group would do at a multiple of its peak traffic, worst first.
type Plan struct {
	At      time.Time           `json:"at"`
	Traffic float64             `json:"traffic"`
	Groups  []capacity.Forecast `json:"groups"`
	Gaps
}

type planQuery struct {
	Query
	traffic float64 // a multiple of each group's peak
}

// GetPlan covers the groups of an owner, or all.
var GetPlan = serve(&Question[planQuery, Plan]{
	path:   "plan",
	params: func(q *planQuery) []param { return q.with(q.period(0), parsed("traffic", &q.traffic, parseMultiple)) },
	answer: (*Set).plan,
	merge:  adding(func(all *Plan, other Plan) { all.add(other.Groups) }),
})

func parseMultiple(text string) (float64, error) {
	const maxMultiple = 10_000
	multiple, err := strconv.ParseFloat(strings.TrimRight(cmp.Or(text, "1"), "xX×"), 64)
	if err != nil || !(multiple > 0 && multiple <= maxMultiple) {
		return 0, badQuery("traffic is %.40q; write a multiple of the peak, such as 5x, of at most %d", text, maxMultiple)
	}
	return multiple, nil
}

func (s *Set) plan(ctx context.Context, q planQuery) (Plan, error) {
	all, err := gather(ctx, s, q.Query, func(e *engine.Engine, g *model.Group) (capacity.Forecast, bool) {
		return view.ForecastOf(e, g, q.traffic)
	})
	plan := Plan{At: now(), Traffic: q.traffic, Groups: []capacity.Forecast{}}
	plan.add(slices.DeleteFunc(all, func(f capacity.Forecast) bool { return !q.filter().Owns(f.Labels) }))
	return plan, err
}

func (p *Plan) add(groups []capacity.Forecast) {
	p.Groups = append(p.Groups, groups...)
	slices.SortFunc(p.Groups, capacity.Forecast.Compare)
}

// A scale is how many members a group should have.
type scale struct {
	At time.Time `json:"at"`
	capacity.Advice
	cannotTell error
}

var _ = serve(scaleQuestion(), "groups/{group}/scale")

// scaleQuestion fails if it cannot tell, so that an autoscaler leaves the group as it is.
func scaleQuestion() *Question[Query, scale] {
	question := aboutGroup("scale", func(s *Set, ctx context.Context, q Query) (scale, error) {
		return findOwnGroup(ctx, s, q, func(e *engine.Engine) (scale, bool) {
			advice, found, err := view.Scale(e, q.Group)
			return scale{At: e.Now(), Advice: advice, cannotTell: err}, found
		})
	})
	question.finish = func(answer *scale, _ context.Context, _ *Set, _ Query) error {
		if answer.cannotTell != nil {
			return fmt.Errorf("cannot tell how many members it needs, because %w", answer.cannotTell)
		}
		return nil
	}
	return question
}
