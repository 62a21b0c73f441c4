package engine_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/sim"
	"lagwatch/internal/text/human"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

var randomStories = flag.Uint64("stories", 200, "random stories whose sentences are checked")

// javaPrefix makes a client id one of Java's.
const javaPrefix = "consumer-"

// A ledger keeps every event of one topic, so that what an alert says can be checked without the engine's arithmetic.
type ledger struct {
	now        time.Duration
	committed  [][]entry // by partition
	ends       [][]entry
	start      []int64
	members    []offsets.Member
	joinedAt   map[string]time.Duration // by member
	rebalances []time.Duration
	resetAt    time.Duration // of the last commit that no member made

	shown model.Reading // the group's signals, which are shown beside its alerts
}

type entry struct {
	at     time.Duration
	offset int64
}

func (l *ledger) note(step offsets.Step) {
	l.now = step.At.Sub(sim.Epoch)
	for _, e := range step.Events {
		switch e.Kind {
		case offsets.KindCommit:
			l.committed[e.Partition] = append(l.committed[e.Partition], entry{l.now, e.Offset})
			if len(l.members) == 0 {
				l.resetAt = l.now
			}
		case offsets.KindWatermarks:
			for _, w := range e.Watermarks {
				l.ends[w.Partition] = append(l.ends[w.Partition], entry{l.now, w.End})
				l.start[w.Partition] = w.Start
			}
		case offsets.KindGroup:
			joinedAt := map[string]time.Duration{}
			for _, m := range e.Members {
				joinedAt[m.ID] = l.now
			}
			maps.Copy(joinedAt, l.joinedAt)
			l.joinedAt = joinedAt
			l.members = e.Members
			l.rebalances = append(l.rebalances, l.now)
		default:
		}
	}
}

func newest(entries []entry) int64 { return entries[len(entries)-1].offset }

func offsetAt(entries []entry, at time.Duration) int64 {
	i, _ := slices.BinarySearchFunc(entries, at+1, func(e entry, at time.Duration) int { return int(e.at - at) })
	return entries[max(0, i-1)].offset
}

func (l *ledger) first(p int) int64 { return max(newest(l.committed[p]), l.start[p]) }

func (l *ledger) lag(p int) float64 { return float64(max(0, newest(l.ends[p])-l.first(p))) }

func (l *ledger) lost(p int) float64 { return float64(max(0, l.start[p]-newest(l.committed[p]))) }

// age is in seconds, since the first poll that showed the oldest unread record.
func (l *ledger) age(p int) float64 {
	if i := slices.IndexFunc(l.ends[p], func(e entry) bool { return e.offset > l.first(p) }); i >= 0 {
		return (l.now - l.ends[p][i].at).Seconds()
	}
	return 0
}

func (l *ledger) each(value func(p int) float64) (values []float64) {
	for p := range l.ends {
		values = append(values, value(p))
	}
	return values
}

func (l *ledger) sum(value func(p int) float64) (sum float64) {
	for _, v := range l.each(value) {
		sum += v
	}
	return sum
}

// moved gives how far the offsets of all partitions have gone forward in the last while.
func (l *ledger) moved(entries [][]entry, within time.Duration) float64 {
	return l.sum(func(p int) float64 { return float64(max(0, newest(entries[p])-offsetAt(entries[p], l.now-within))) })
}

func (l *ledger) produceRate() float64 {
	polledFor := l.ends[0][len(l.ends[0])-1].at - l.ends[0][0].at
	return l.moved(l.ends, time.Minute) / min(time.Minute, polledFor).Seconds()
}

func (l *ledger) owner(p int) (client string) {
	for _, m := range l.members {
		if slices.Contains(m.Assigned["t"], int32(p)) {
			return strings.TrimPrefix(m.ClientID, javaPrefix)
		}
	}
	return ""
}

// A claim is a kind of sentence, and what must hold of the numbers in it. Times are in seconds.
type claim struct {
	pattern string // in which # stands for a number, or a time
	holds   func(l *ledger, n []float64) bool
}

// isOldestAge allows for the engine's history of watermarks, which keeps fewer of them the older they are.
func (l *ledger) isOldestAge(seconds float64) bool {
	return near(seconds, slices.Max(l.each(l.age)), 3+seconds/10)
}

// isShownAs reports whether a figure is a signal, as people read it.
func isShownAs(figure, signal float64) bool { return figure == parseFigure(human.Number(signal)) }

// isPartOf is for the rate of some of the group's partitions, or for one that the sentence leaves out.
func isPartOf(figure, signal float64) bool { return !(figure > parseFigure(human.Number(signal))) }

func (l *ledger) isShownCatchingUp() bool { return !math.IsInf(l.shown.CatchUpTime(), 1) }

func near(a, b, within float64) bool { return math.Abs(a-b) <= within }

// wasReplacedFrom reports whether members changed in a minute of the day, and none from long before that is left.
func (l *ledger) wasReplacedFrom(hour, minute float64) bool {
	from := time.Duration(hour-float64(sim.Epoch.Hour()))*time.Hour + time.Duration(minute)*time.Minute
	changed := slices.ContainsFunc(l.rebalances, func(at time.Duration) bool { return at.Truncate(time.Minute) == from })
	return changed && !slices.ContainsFunc(l.members, func(m offsets.Member) bool { return l.joinedAt[m.ID] < from-5*time.Minute })
}

var claims = []claim{
	{`It fell behind just after a change at 2026-01-31 0?#:0?# UTC that replaced all its members, as in a deploy`,
		func(l *ledger, n []float64) bool { return l.wasReplacedFrom(n[0], n[1]) }},
	{`g is # records? behind, and the oldest has waited #(?:, where # is usual)?`, func(l *ledger, n []float64) bool {
		return n[0] > 0 && n[0] == l.sum(l.lag) && l.isOldestAge(n[1]) && !(n[2] > n[1])
	}},
	{`Its lag is # records?, and the oldest has waited #`, func(l *ledger, n []float64) bool {
		return n[0] == l.sum(l.lag) && l.isOldestAge(n[1])
	}},
	{`(?:g is # records? behind|Its lag is # records?), and the oldest has waited less than a second`, func(l *ledger, _ []float64) bool {
		return l.sum(l.lag) > 0 && slices.Max(l.each(l.age)) < 1
	}},
	{`Its members now number #, and its partitions #`, func(l *ledger, n []float64) bool {
		return int(n[0]) == len(l.members) && int(n[1]) == len(l.ends)
	}},
	{`It has no lag|No record is waiting for g at present|Nothing is left in the log for g to read`, func(l *ledger, _ []float64) bool {
		return l.sum(l.lag) == 0
	}},
	{`g has recovered`, func(l *ledger, _ []float64) bool { return slices.Max(l.each(l.age)) < 150 }},
	{`It consumes nothing(?:, while producers write #/s)?`, func(l *ledger, _ []float64) bool {
		return l.shown.ConsumeRate == 0 && (l.moved(l.committed, 25*time.Second) == 0 || l.now-l.resetAt <= 25*time.Second)
	}},
	{`It has consumed nothing for #(?:, while producers write #/s)?`, func(l *ledger, n []float64) bool {
		still := time.Duration(0.9*n[0]) * time.Second
		return n[0] >= 25 && (l.moved(l.committed, still) == 0 || l.now-l.resetAt <= still)
	}},
	{`Its consume rate of #/s is an average that reaches back before that`, func(l *ledger, n []float64) bool {
		return n[0] > 0 && isShownAs(n[0], l.shown.ConsumeRate)
	}},
	{`It is catching up, so let it run|It is working off a backlog, .*`, func(l *ledger, _ []float64) bool { return l.isShownCatchingUp() }},
	{`It consumes #/s while producers write #/s`, func(l *ledger, n []float64) bool {
		isShown := isShownAs(n[0], l.shown.ConsumeRate) && isShownAs(n[1], l.shown.ProduceRate)
		return isShown && n[0] > 0 && l.moved(l.committed, time.Hour) > 0 && near(n[1], l.produceRate(), 1+n[1]/5)
	}},
	{`It consumes #/s while producers write #/s, and will have caught up in about #`, func(l *ledger, n []float64) bool {
		return n[0] > n[1] && n[2] >= 10 && (n[0]-n[1] < 10 || near(n[2], l.sum(l.lag)/(n[0]-n[1]), n[2]/4))
	}},
	{`It consumes #/s while producers write #/s, and has nearly caught up`, func(l *ledger, n []float64) bool {
		return l.sum(l.lag) < 11*(n[0]-n[1]+1)
	}},
	{`The worst is t partition #, with # records? from offset #, owned by (?:consumer-)?worker-# on .*`, func(l *ledger, n []float64) bool {
		p := int(n[0])
		return n[1] > 0 && n[1] == l.lag(p) && int64(n[2]) == newest(l.committed[p]) && l.owner(p) == fmt.Sprint("worker-", n[3])
	}},
	{`The worst is t partition #, with # records? from offset #, and no member owns it`, func(l *ledger, n []float64) bool {
		return n[1] > 0 && n[1] == l.lag(int(n[0])) && l.owner(int(n[0])) == ""
	}},
	{`Retention has deleted # records? that it had not read`, func(l *ledger, n []float64) bool { return n[0] > 0 && n[0] == l.sum(l.lost) }},
	{`Retention will delete unread records in about #`, func(_ *ledger, n []float64) bool { return n[0] >= 10 }},
	{`Offsets # to # of partition # are gone, and must come from their source`, func(l *ledger, n []float64) bool {
		return n[0] <= n[1] && int64(n[1]) < l.start[int(n[2])]
	}},
	{`(?:g skipped|The offsets of g were moved forward over) # records?.*`, func(_ *ledger, n []float64) bool { return n[0] > 0 }},
	{`It had got to offset # of t partition #`, func(l *ledger, n []float64) bool {
		return slices.ContainsFunc(l.committed[int(n[1])], func(e entry) bool { return e.offset == int64(n[0]) })
	}},
	{`It has t partition # up to offset # to read again`, func(l *ledger, n []float64) bool { return newest(l.committed[int(n[0])]) < int64(n[1]) }},
	{`It has rebalanced # times in # minutes`, func(l *ledger, n []float64) bool {
		since, _ := slices.BinarySearch(l.rebalances, l.now-time.Duration(n[1])*time.Minute)
		return n[0] >= 2 && int(n[0]) <= len(l.rebalances)-since
	}},
	{`It has no members, and needs to be brought back`, func(l *ledger, _ []float64) bool { return len(l.members) == 0 }},
	{`Its offsets do not move`, func(l *ledger, _ []float64) bool { return l.moved(l.committed, 5*time.Second) == 0 }},
	{`An open transaction holds back # records?`, func(l *ledger, n []float64) bool { return n[0] > 0 && n[0] <= l.sum(l.lag) }},
	{`A producer has left a transaction open at offset # of t partition #`, func(l *ledger, n []float64) bool {
		return int64(n[0]) < newest(l.ends[int(n[1])])
	}},
	{`t partition # gets #/s, # times the topic's other partitions`, func(_ *ledger, n []float64) bool { return n[2] >= 2 }},
	{`t partition # gets #/s, and the median of the topic's other partitions is 1/s or less`, func(_ *ledger, n []float64) bool { return n[1] >= 2 }},
	{`On the lagging partitions, traffic has risen from #/s to #/s(?:, and the group has slowed to #/s)?`, func(l *ledger, n []float64) bool {
		return n[1] > n[0] && !(n[2] >= n[0]) && isPartOf(n[1], l.shown.ProduceRate) && isPartOf(n[2], l.shown.ConsumeRate)
	}},
	{`On the lagging partitions, the group has slowed from #/s to #/s(?:, and traffic has risen to #/s)?`, func(l *ledger, n []float64) bool {
		return n[1] < n[0] && !(n[2] <= n[0]) && isPartOf(n[1], l.shown.ConsumeRate) && isPartOf(n[2], l.shown.ProduceRate)
	}},
	{`Since it fell behind, the group has consumed less than it did, and traffic has risen to #/s`, func(l *ledger, n []float64) bool {
		return n[0] > 0 && isPartOf(n[0], l.shown.ProduceRate)
	}},
	{`A member takes # over each record`, func(_ *ledger, n []float64) bool { return n[0] > 0 }},
	{`Keep max.poll.records × the time per record under 0.8 × max.poll.interval.ms`, func(*ledger, []float64) bool { return true }},
	{`Keep max.poll.records .*: at # a record, each minute of the interval allows # records?`, func(_ *ledger, n []float64) bool {
		return near(n[1], 48/n[0], 1+n[1]/10)
	}},
	{`# of its members keep up`, func(l *ledger, n []float64) bool { return int(n[0]) < len(l.members) }},
	{`One member keeps up`, func(l *ledger, _ []float64) bool { return len(l.members) > 1 }},
	{`Take a thread dump of (?:consumer-)?worker-# on .*, which has stopped`, func(l *ledger, n []float64) bool {
		moved := func(p int) float64 {
			if l.owner(p) != fmt.Sprint("worker-", n[0]) {
				return 0
			}
			return float64(newest(l.committed[p]) - offsetAt(l.committed[p], l.now-5*time.Second))
		}
		return l.sum(moved) == 0
	}},
	{`On 192.0.2.#, check .* thread dump of (?:consumer-)?worker-#`, func(_ *ledger, n []float64) bool { return n[0] == n[1]+1 }},
	{`Look at the record at offset # of t partition #, and at its consumer's log`, func(l *ledger, n []float64) bool {
		return slices.ContainsFunc(l.committed[int(n[1])], func(e entry) bool { return e.offset == int64(n[0]) })
	}},
	{`That consumer has stopped on # other partitions? too, so the record may be there instead`, func(l *ledger, n []float64) bool {
		return int(n[0]) < len(l.ends)
	}},
	{`(?:Add consumers, up to|Raise its parallelism, up to) #.*`, func(l *ledger, n []float64) bool {
		return int(n[0]) == len(l.ends) && int(n[0]) > max(1, len(l.members))
	}},
	{`Speed up the processing, or add partitions: it has # partitions?, .*`, func(l *ledger, n []float64) bool {
		return int(n[0]) == len(l.ends) && int(n[0]) <= max(1, len(l.members))
	}},
	{`It needs # members to keep up, and has #`, func(l *ledger, n []float64) bool { return n[0] > n[1] && int(n[1]) == len(l.members) }},
	{`It needs # members, but has # partitions?, .*`, func(l *ledger, n []float64) bool { return n[0] > n[1] && int(n[1]) == len(l.ends) }},
	{`(?:Go no further than|Scale to) #[:,] .*`, func(l *ledger, n []float64) bool { return int(n[0]) == len(l.ends) && int(n[0]) > len(l.members) }},
	{`None of its offsets has moved for #, .*`, func(l *ledger, n []float64) bool {
		return l.moved(l.committed, time.Duration(0.9*n[0])*time.Second) == 0
	}},
	{`It is stuck on # other partitions? too, .*`, func(l *ledger, n []float64) bool { return int(n[0]) < len(l.ends) }},
	{`A run was due by .*`, func(l *ledger, _ []float64) bool { return len(l.members) == 0 }},
}

func parseFigure(text string) float64 {
	if n, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64); err == nil {
		return n
	}
	var d yamldoc.Duration
	if d.UnmarshalText([]byte(text)) != nil {
		return math.NaN() // an optional part of the sentence that is not there
	}
	return time.Duration(d).Seconds()
}

var leadIn = regexp.MustCompile(`^To find what happened: `)

// A proofreader checks sentences against a ledger, and counts how often each claim was made.
type proofreader struct {
	patterns []*regexp.Regexp
	made     []int
}

func newProofreader() *proofreader {
	r := &proofreader{made: make([]int, len(claims))}
	for _, c := range claims {
		r.patterns = append(r.patterns, regexp.MustCompile("^(?:"+strings.ReplaceAll(c.pattern, "#", `(\d(?:[\d,.dhms]*[\ddhms])?)`)+")$"))
	}
	return r
}

// check gives the first sentence of an alert that is false, or that has a number which no claim accounts for.
func (r *proofreader) check(l *ledger, a alerting.Alert) (wrong string) {
	text := a.Annotations["description"]
	if a.State == alerting.StateFiring {
		text += " " + a.Annotations["next_step"]
	}
	if strings.Contains(text, "Its offsets do not move") && l.shown.ConsumeRate > 0 && !strings.Contains(text, "is an average") {
		return "Its offsets do not move"
	}
	for sentence := range strings.SplitSeq(strings.TrimSuffix(text, "."), ". ") {
		sentence = leadIn.ReplaceAllString(sentence, "")
		i := slices.IndexFunc(r.patterns, func(p *regexp.Regexp) bool { return p.MatchString(sentence) })
		if i < 0 && strings.ContainsAny(sentence, "0123456789∞") || strings.Contains(sentence, "unknown") {
			return sentence
		}
		if i < 0 {
			continue
		}
		var figures []float64
		for _, figure := range r.patterns[i].FindStringSubmatch(sentence)[1:] {
			figures = append(figures, parseFigure(figure))
		}
		r.made[i]++
		if !claims[i].holds(l, figures) || (a.State == alerting.StateFiring && sentence == "It has no lag") {
			return sentence
		}
	}
	return ""
}

// mishap changes a group in some random way, which may also mend it.
func mishap(g *sim.Group, r *rand.Rand, rate float64) {
	one := g.Partitions[r.IntN(len(g.Partitions))]
	all := func(change func(*sim.Partition)) {
		for _, p := range g.Partitions {
			change(p)
		}
	}
	factor := []float64{0, 0.1, 0.3, 2, 10}[r.IntN(5)]
	switch r.IntN(14) {
	case 0:
		g.Paused = true
	case 1:
		g.Scale(r.IntN(4))
	case 2:
		one.Consume *= factor
	case 3:
		one.Produce = 3 * rate * factor
	case 4:
		all(func(p *sim.Partition) { p.Consume *= factor })
	case 5:
		all(func(p *sim.Partition) { p.Produce = rate * factor })
	case 6:
		one.Open = true
	case 7:
		all(func(p *sim.Partition) { p.Retention = 5 * time.Minute })
	case 8:
		one.Position = float64(one.Start)
	case 9:
		g.Scale(0)
		g.Run(20 * time.Second)
		all(func(p *sim.Partition) { p.Position = float64(p.End) })
		g.Commit(g.Partitions...)
	case 10:
		for i := 0; i < 4 && g.Members() > 0; i++ {
			g.Restart(0)
			g.Run(40 * time.Second)
		}
	default:
		g.Paused = false
		g.Scale(max(1, g.Members()))
		all(func(p *sim.Partition) {
			p.Produce = rate
			p.Consume = 3 * rate
			p.Open = false
		})
	}
}

func TestEverySentenceOfAnAlertIsTrue(t *testing.T) {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	early, err := rules.Parse("early.yaml", []byte("rules: [{alert: Early, expr: lag_age > 10s}]"), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	ruleSet = append(ruleSet, early...) // a user's rule speaks while the rates still lag behind the events
	reader := newProofreader()
	for seed := range *randomStories {
		r := rand.New(rand.NewPCG(seed, 15))
		partitions := 1 + r.IntN(6)
		l := &ledger{committed: make([][]entry, partitions), ends: make([][]entry, partitions), start: make([]int64, partitions)}
		e := engine.New(engine.Config{Rules: ruleSet})
		var failed bool

		g := sim.New("g", func(step offsets.Step) {
			l.note(step)
			var alerts []alerting.Alert
			for _, transition := range e.Step(step) {
				alerts = append(alerts, transition.Alert)
			}
			if l.now%(20*time.Second) == 0 { // as a reminder would say it
				alerts = append(alerts, e.Firing("g")...)
			}
			if judged := e.Cluster.Groups["g"]; judged != nil {
				l.shown = judged.Reading
			}
			for _, a := range alerts {
				if a.Labels["topic"] != "" || failed {
					continue
				}
				if wrong := reader.check(l, a); wrong != "" {
					failed = true
					t.Errorf("story %d at %v: %q is wrong in %v", seed, l.now, wrong, a.Annotations)
				}
			}
		})
		g.Noise = r
		g.ClientPrefix = []string{"", javaPrefix}[seed%2]
		g.Repeats = true
		g.Polls = r.IntN(3) == 0
		g.CommitEvery = []time.Duration{time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute}[r.IntN(4)]
		rate := []float64{0.2, 5, 100}[r.IntN(3)]
		g.Commit(g.AddTopic("t", partitions, rate, 3*rate)...)
		g.Scale(1 + r.IntN(3))
		g.Start()
		g.Run(10 * time.Minute)
		for range 10 {
			mishap(g, r, rate)
			g.Run(time.Duration(20+r.IntN(400)) * time.Second)
		}
	}

	if made := len(slices.DeleteFunc(reader.made, func(n int) bool { return n == 0 })); made < 3*len(claims)/4 {
		t.Errorf("the stories made only %d of the %d kinds of claim", made, len(claims))
	}
}
