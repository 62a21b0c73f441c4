package rules

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	anyScope = []Scope{Partition, Topic, Group}
	signals  = Catalogue{
		{Name: "group", Unit: Text, Scopes: anyScope},
		{Name: "topic", Unit: Text, Scopes: []Scope{Partition, Topic}},
		{Name: "cause", Unit: Text, Scopes: anyScope, Values: []string{"none", "stalled"}},
		{Name: "lag", Unit: Count, Scopes: anyScope},
		{Name: "lost", Unit: Count, Scopes: anyScope},
		{Name: "lag_time", Unit: Duration, Scopes: anyScope},
		{Name: "consume_rate", Unit: Rate, Scopes: anyScope},
		{Name: "skew", Unit: Ratio, Scopes: []Scope{Partition}},
		{Name: "lag_quantile", Unit: Count, Takes: Quantile, Scopes: anyScope},
		{Name: "rebalances", Unit: Count, Takes: Window, Scopes: anyScope},
	}
	nan = math.NaN()
)

// values is a Subject. A number that it lacks is unknown.
type values map[string]any

func (v values) Number(i int) float64 {
	if n, known := v[signals[i].Name].(float64); known {
		return n
	}
	return nan
}

func (v values) Text(i int) string {
	text, _ := v[signals[i].Name].(string)
	return text
}

// Call gives its argument times the signal, so that a test can tell which was asked for.
func (v values) Call(c Call) float64 {
	if c.Func == Own {
		return c.Argument
	}
	return v.Number(c.Signal) * c.Argument
}

func mustCompile(t testing.TB, source string) *Condition {
	t.Helper()
	c, mistakes := compile(source, signals, Partition)
	if mistakes != nil {
		t.Fatalf("%s: %v", source, mistakes)
	}
	return c
}

func TestConditions(t *testing.T) {
	subject := values{"group": "order-5m", "cause": "stalled", "lag": 5000.0, "lag_time": 90.0, "consume_rate": 0.0}
	evaluator := NewEvaluator(signals)
	for want, sources := range map[Truth][]string{
		True: {
			"lag_time == 1m30s", "lag_time == 1.5m", "lag_time == 90000ms", "2d == 48h", ".5h == 30m",
			"lag == 5k", "lag == 0.005M", "lag == 5_000", "lag == 5e3", "lag > 1e-3",
			"lag_time > 0", "1m < lag_time < 2m", "-lag < 0", "consume_rate < 100", "consume_rate < 1k / 1m",
			"lag / consume_rate > 1d", "lag > 5m * consume_rate", "7 / 2 == 3.5", "9223372036854775807 + 1 > 0",
			`group == "order-5m"`, `group matches "5m$"`, `group not matches '^5m'`, `cause in ["none", "stalled"]`,
			"lag in [1, 5k]", "lag not in [1, 2]", "lag > 1 /* 5min */ // 3x\n and not (lag < 1)",
			"max(lag, 1, 2) == lag", "min(lag_time, 1m) == 1m", "abs(0 - lag_time) == 90s",
			"known(lag) && known(group)", "!known(skew) and !known(topic)", "lag > 1 || skew > 1", "true",
			`"é" != group && lag_time > 1m`,
			"avg_over(lag, 2s) == 10k && max_over(lag, 1m) == 300k", "1m < min_over(lag_time, 1s) < 2m", "slope(lag, 1s) > consume_rate",
			"slope(lag_time, 1s) != 0.5", "slope(consume_rate, 1m) > -1", "lag_quantile(1) == 1 && lag_quantile(.5) == .5", "rebalances(1h) == 3600",
		},
		False: {"lag < 1k", "lag < 1 && skew > 1", "known(lost + 1)", `cause != "stalled"`, "lag != 5k", "!true"},
		Unknown: {
			"skew > 1", "!(skew > 1)", "skew != 1", "skew == skew", "skew in [1]", "skew not in [1]", "max(1, skew) > 0",
			"lag > 1 && skew > 1", "lag < 1 || skew > 1", "consume_rate / consume_rate > 1", "stddev_over(skew, 5m) != 1",
		},
	} {
		for _, source := range sources {
			if got := evaluator.Eval(mustCompile(t, source), subject); got != want {
				t.Errorf("%s is %v, want %v", source, got, want)
			}
		}
	}
}

func TestMistakesAreNamedWithAHint(t *testing.T) {
	for source, want := range map[string]string{
		"lag_time > 60":          `11: lag_time is a time and 60 is a bare number; give it a unit, as in 60s or 60m`,
		"60 < lag_time":          `0: 60 is a bare number and lag_time is a time; give it a unit`,
		"lag_time > 1k":          `give it a unit, as in 90s or 5m`,
		"lag > 5m":               `6: lag is a count or ratio and 5m is a time; write a plain number, such as 500, 5k or 5M`,
		"lag_time + 5 > 1m":      `give it a unit, as in 5s or 5m`,
		"lag > consume_rate":     `consume_rate is a rate; multiply a time by a rate`,
		"max(lag, 1m) > 0":       `1m is a time`,
		"lag_time in [60]":       `give it a unit`,
		"lagg > 1":               `0: unknown signal "lagg"; did you mean "lag"?`,
		"throughput > 1":         `use one of group, cause, lag,`,
		"skew > 1":               `a group has no skew; write "scope: partition"`,
		`cause == "staled"`:      `cause is never "staled"; did you mean "stalled"?`,
		"lag":                    `lag is a count or ratio, not a condition`,
		"not lag > 1":            `bracket what follows a ! or not`,
		`lag == "5"`:             `put text in quotes, and numbers without`,
		`group > "a"`:            `group is text, not a number`,
		"(lag > 1) == true":      `conditions cannot be compared`,
		"lag_time > 5min":        `11: cannot read "5min"; write a time as`,
		"lag > 0x10":             `cannot read "0x10"`,
		"lag_time > 5 m":         `as one word, such as 5m`,
		"lag_time > 1m 5m":       `14: unexpected 5m`,
		"lag > 1 AND lost > 1":   `in lower case`,
		"lag = 1":                `compare with ==`,
		"lag > 50%":              `such as 0.5`,
		"lag > 100,000":          `without commas`,
		"group == “a”":           `straight quotes`,
		"lag >":                  `an expression looks like`,
		"lag % 2 == 0":           `rules cannot use %`,
		`group contains "a"`:     `write a pattern`,
		`group matches "("`:      `missing closing )`,
		"group matches group":    `needs a pattern in quotes`,
		"lag in 1..5":            `needs a list of literals`,
		"group in [orders]":      `a list holds literals only`,
		"lag > 1 ? true : false": `rules cannot use this`,
		"let x = 1; lag > x":     `rules cannot use this`,
		"$env.lag > 1":           `rules cannot use this`,
		"now() > 1":              `unknown function "now"`,
		"sum([1], 1) > 0":        `unknown name sum`,
		strings.Repeat("1<(", 60) + "1" + strings.Repeat(")<1", 60): `is a condition, not a number`,
		"avg_over(lag, 2h) > 0":        `14: a window is a time from 1s to 1h`,
		"avg_over(lag, 60) > 0":        `a window is a time`,
		"avg_over(lag, lag_time) > 0":  `a window is a time`,
		"avg_over(lag) > 0":            `takes a signal and a window, as in: avg_over(lag, 15m)`,
		"slope(lag + 1, 5m) > 0":       `takes a signal's name first`,
		"min_over(group, 5m) > 0":      `needs a plain number`,
		"avg_over(lag_time, 5m) > 60":  `give it a unit`,
		"avg_ovr(lag, 5m) > 0":         `did you mean "avg_over"?`,
		"lag_quantile(95) > 0":         `a quantile is a number from 0 to 1`,
		"rebalances > 3":               `write rebalances(10m)`,
		"lag(5m) > 3":                  `write lag without brackets`,
		"abs(lag, 1) > 0":              `abs takes one value`,
		"min(lag) > 0":                 `min takes two or more values`,
		"known(lag > 1)":               `known takes a value`,
		strings.Repeat("!", 600) + "x": `more than 500 parts`,
		strings.Repeat(" ", 5000):      `longer than 4096 bytes`,
	} {
		_, mistakes := compile(source, signals, Group)
		if len(mistakes) == 0 || !strings.Contains(fmt.Sprintf("%d: %s", mistakes[0].offset, mistakes[0].message), want) {
			t.Errorf("%.40s:\n got %v\nwant %s", source, mistakes, want)
		}
	}
}

// A sample is a random condition, and its value by the plain definition of three-valued (Kleene) logic.
type sample struct {
	source string
	eval   func(values) Truth
}

func randomCondition(r *rand.Rand, depth int) sample {
	rank := map[Truth]int{False: 0, Unknown: 1, True: 2}
	byRank := []Truth{False, Unknown, True}
	if depth > 0 {
		a, b := randomCondition(r, depth-1), randomCondition(r, r.IntN(depth))
		return []sample{
			{"!(" + a.source + ")", func(v values) Truth { return byRank[2-rank[a.eval(v)]] }},
			{"(" + a.source + ") && (" + b.source + ")", func(v values) Truth { return byRank[min(rank[a.eval(v)], rank[b.eval(v)])] }},
			{"(" + a.source + ") or (" + b.source + ")", func(v values) Truth { return byRank[max(rank[a.eval(v)], rank[b.eval(v)])] }},
		}[r.IntN(3)]
	}
	name, limit, op := []string{"lag", "lost", "skew"}[r.IntN(3)], float64(r.IntN(3)), r.IntN(7)
	source := fmt.Sprintf([]string{"%s < %v", "%s <= %v", "%s > %v", "%s >= %v", "%s == %v", "%s != %v", "%s in [9, %v]"}[op], name, limit)
	return sample{source, func(v values) Truth {
		x := v[name].(float64)
		if math.IsNaN(x) {
			return Unknown
		}
		return truthOf([]bool{x < limit, x <= limit, x > limit, x >= limit, x == limit, x != limit, x == limit}[op])
	}}
}

func TestEvaluationFollowsThreeValuedLogic(t *testing.T) {
	r, evaluator := rand.New(rand.NewPCG(1, 2)), NewEvaluator(signals)
	pick := func() float64 { return []float64{0, 1, 2, nan, math.Inf(1)}[r.IntN(5)] }
	seen := map[Truth]int{}
	for range 500 {
		s := randomCondition(r, r.IntN(5))
		c := mustCompile(t, s.source)
		byExprAlone := *c
		byExprAlone.precheck = undecided
		for range 30 {
			v := values{"lag": pick(), "lost": pick(), "skew": pick()}
			want := s.eval(v)
			if got, byExpr := evaluator.Eval(c, v), evaluator.Eval(&byExprAlone, v); got != want || byExpr != want {
				t.Fatalf("%s on %v is %v, and by expr alone %v; want %v", s.source, v, got, byExpr, want)
			}
			seen[want]++
		}
	}
	if min(seen[True], seen[False], seen[Unknown]) < 1000 {
		t.Errorf("the samples are lopsided: %v", seen)
	}
}

// Whatever compiles must run without error, and never be both surely true and surely false. Its precheck must agree.
func FuzzCondition(f *testing.F) {
	f.Add(`lag_time > 1m30s && lag > 1k || !(cause in ["none"])`, 1.0)
	f.Add(`known(skew) and max(lag, 1) / abs(consume_rate) != 2d or group not matches "a"`, nan)
	f.Add(`cause not in ["stalled"] && group != "a" && !(0 < lag <= 2) || cause == group`, 2.0)
	f.Fuzz(func(t *testing.T, source string, n float64) {
		c, mistakes := compile(source, signals, Partition)
		if (c == nil) == (len(mistakes) == 0) {
			t.Fatalf("gave %v and %v", c, mistakes)
		}
		if c == nil {
			return
		}
		e := NewEvaluator(signals)
		subject := values{"lag": n, "lag_time": n, "consume_rate": 0.0, "cause": "none"}
		e.read(c, subject)
		sureTrue, errTrue := e.machine.Run(c.surelyTrue, e.env)
		sureFalse, errFalse := e.machine.Run(c.surelyFalse, e.env)
		if errTrue != nil || errFalse != nil || (sureTrue.(bool) && sureFalse.(bool)) {
			t.Errorf("true: %v, %v; false: %v, %v", sureTrue, errTrue, sureFalse, errFalse)
		}
		if truth := c.precheck(subject); truth != open && (sureTrue != (truth == True) || sureFalse != (truth == False)) {
			t.Errorf("the precheck gives %v; true: %v; false: %v", truth, sureTrue, sureFalse)
		}
	})
}

func BenchmarkEval(b *testing.B) {
	c, e := mustCompile(b, "lag_time > 1m && lag > 1k"), NewEvaluator(signals)
	subject := values{"lag_time": 5.0, "lag": 5000.0}
	b.ReportAllocs()
	for b.Loop() {
		e.Eval(c, subject)
	}
}

func TestWhatCanNeverBeTrueIsKnown(t *testing.T) {
	for impossible, sources := range map[bool][]string{
		true:  {"false", "lag < 0", "10 < lag < 5", "lag > 5 && !(lag >= 5)", "lag_time > 2m && 1m > lag_time", `cause == "none" && cause in ["stalled"]`, "lag == 1 && lag != 1"},
		false: {"lag <= 0", "lag > 5 && lost < 5", "lag < 0 || lost > 1", "lag - lost < 0", "slope(lag, 5m) < 0", `cause != "none" && cause != "stalled"`, "lag < -1 || !known(lag)"},
	} {
		for _, source := range sources {
			if mustCompile(t, source).impossible != impossible {
				t.Errorf("%s: want %v", source, impossible)
			}
		}
	}
}

func TestExplainGivesEachPartAsItWasWritten(t *testing.T) {
	c := mustCompile(t, `!(lag_time > 1m30s) and group not matches "^a" || (lag + 1k) / consume_rate < 2 * (5m - 1m) && max(skew, avg_over(lag, 2s)) > 1`)
	var got strings.Builder
	for _, p := range NewEvaluator(signals).Explain(c, values{"group": "b", "lag": 200.0, "lag_time": 20.0, "consume_rate": 10.0})[1:] {
		fmt.Fprintf(&got, "\n%*s%s = %s", p.Depth, "", p.Text, p.Value)
	}
	if want := `
 !(lag_time > 1m30s) and group not matches "^a" = true
  !(lag_time > 1m30s) = true
   lag_time > 1m30s = false
    lag_time = 20s
  group not matches "^a" = true
   group = "b"
 (lag + 1k) / consume_rate < 2 * (5m - 1m) && max(skew, avg_over(lag, 2s)) > 1 = unknown
  (lag + 1k) / consume_rate < 2 * (5m - 1m) = true
   (lag + 1k) / consume_rate = 2m
    lag + 1k = 1,200
     lag = 200
    consume_rate = 10/s
   2 * (5m - 1m) = 8m
    5m - 1m = 4m
  max(skew, avg_over(lag, 2s)) > 1 = unknown
   max(skew, avg_over(lag, 2s)) = unknown
    skew = unknown
    avg_over(lag, 2s) = 400`; got.String() != want {
		t.Error(got.String())
	}
}
