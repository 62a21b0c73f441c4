package ruletest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/api/view"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/text/human"
	"lagwatch/internal/text/input"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/offsets/recording"
)

// A Result is the outcome of one test.
type Result struct {
	yamldoc.Position          // of the test, or of the step at which it failed
	Name             string   `json:"name"`
	Passed           bool     `json:"passed"`
	At               string   `json:"at,omitempty"`
	Want             []string `json:"want,omitempty"`
	Got              []string `json:"got,omitempty"`
	// Verdicts explains the rules of the wanted and the firing alerts at the failing step, with their signals' values.
	Verdicts []view.Verdict `json:"verdicts,omitempty"`
	Groups   []view.Glance  `json:"groups,omitempty"`
}

// Run plays each test until its first failure, under some overrides.
func (f *File) Run(overrides []rulebook.Override) ([]Result, error) {
	results := make([]Result, len(f.Tests))
	for i := range f.Tests {
		var err error
		results[i], err = f.run(&f.Tests[i], overrides)
		if err != nil {
			return nil, f.doc.Problem(f.doc.Of(&f.Tests[i].Given), "%v", err)
		}
	}
	return results, nil
}

func (f *File) run(t *Test, overrides []rulebook.Override) (Result, error) {
	given := objective.Target{Within: time.Duration(t.Given.Objective.Within), Share: float64(t.Given.Objective.Share)}
	overrides = append([]rulebook.Override{{Objective: given}}, overrides...)
	if t.Given.Required != "" {
		overrides[0].Required = []string{t.Given.Required}
	}
	config := pipeline.Config{Engine: engine.Config{Cluster: cmp.Or(t.Given.Cluster, "test"), Rules: f.rules, Overrides: overrides}}
	if t.Given.Recording == "" {
		loop := pipeline.New(config)
		return f.play(t, simulate(t.Given, loop), loop.Engine())
	}

	file, content, err := input.Open(f.resolvePath(t.Given.Recording))
	if err != nil {
		return Result{}, input.WithCure(err, "give a recording's path from this file")
	}
	defer file.Close()
	reader, err := recording.NewReader(file.Name(), content)
	if err != nil {
		return Result{}, err
	}

	config.Engine.Cluster = reader.Header().Cluster
	config.Engine.Poll = reader.Header().Poll
	config.Engine.IsScraped = reader.Header().Exporter != ""
	loop := pipeline.New(config)
	return f.play(t, &playback{reader: reader, loop: loop}, loop.Engine())
}

func (f *File) play(t *Test, s scenario, e *engine.Engine) (Result, error) {
	for i := range t.Steps {
		step := &t.Steps[i]
		if err := s.runUntil(time.Duration(step.At)); err != nil {
			return Result{}, err
		}
		if step.Expect != nil {
			if got := firing(e, *step.Expect); !matches(*step.Expect, got) {
				r := Result{Position: f.doc.Of(step), Name: t.Name, At: human.Seconds(time.Duration(step.At).Seconds())}
				r.explain(e, *step.Expect, got)
				return r, nil
			}
		}
		if step.Set != nil {
			s.set(step.Set)
		}
	}
	return Result{Position: f.doc.Of(t), Name: t.Name, Passed: true}, nil
}

// firing returns the alerts that fire. LagwatchBlind does not come from rule_files, so it is left out unless the
// step expects it.
func firing(e *engine.Engine, want []Expected) []alerting.Alert {
	wantsBlind := slices.ContainsFunc(want, func(x Expected) bool { return x.Alert == alerting.BlindAlert })
	return slices.DeleteFunc(view.Alerts(e), func(a alerting.Alert) bool {
		return a.State != alerting.StateFiring || (a.Labels["alertname"] == alerting.BlindAlert && !wantsBlind)
	})
}

func (x Expected) fits(a alerting.Alert) bool {
	return x.Alert == a.Labels["alertname"] && isSubset(x.Labels, a.Labels) && isSubset(x.Annotations, a.Annotations)
}

// isSubset counts a name that is missing from all as having an empty value.
func isSubset(some, all map[string]string) bool {
	for name, value := range some {
		if all[name] != value {
			return false
		}
	}
	return true
}

// matches reports whether the expectations and the alerts can be paired one to one. This is bipartite matching:
// an expectation that fits several alerts gives up its alert to one that has no other choice.
func matches(want []Expected, got []alerting.Alert) bool {
	takenBy := make([]*Expected, len(got))
	var pair func(x *Expected, tried []bool) bool
	pair = func(x *Expected, tried []bool) bool {
		for i, a := range got {
			if !tried[i] && x.fits(a) {
				tried[i] = true
				if takenBy[i] == nil || pair(takenBy[i], tried) {
					takenBy[i] = x
					return true
				}
			}
		}
		return false
	}

	for i := range want {
		if !pair(&want[i], make([]bool, len(got))) {
			return false
		}
	}
	return len(want) == len(got)
}

// explain fills in the details of a failure.
func (r *Result) explain(e *engine.Engine, want []Expected, got []alerting.Alert) {
	const maxGroups = 3
	involvedRules := map[string]bool{}
	wantedAnnotations := map[string]bool{}
	for _, x := range want {
		r.Want = append(r.Want, x.Alert+braced(x.Labels)+braced(x.Annotations))
		involvedRules[x.Alert] = true
		for name := range x.Annotations {
			wantedAnnotations[name] = true
		}
	}

	for _, a := range got {
		labels := maps.Clone(a.Labels)
		delete(labels, "alertname")
		annotations := maps.Clone(a.Annotations)
		maps.DeleteFunc(annotations, func(name, _ string) bool { return !wantedAnnotations[name] })
		r.Got = append(r.Got, a.Labels["alertname"]+braced(labels)+braced(annotations))
		involvedRules[a.Labels["alertname"]] = true
	}

	groups := view.Groups(e)
	r.Groups = groups[:min(len(groups), maxGroups)]
	for _, g := range r.Groups {
		explanation, _ := view.Explain(e, g.Group) // the group exists, since it has just been listed
		for _, verdict := range explanation.Rules {
			if involvedRules[verdict.Rule] {
				r.Verdicts = append(r.Verdicts, verdict)
			}
		}
	}
}

func braced(values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+": "+strconv.Quote(values[name]))
	}
	return " {" + strings.Join(pairs, ", ") + "}"
}
