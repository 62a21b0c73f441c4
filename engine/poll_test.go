package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/sim"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// answer gives what one of some brokers says of each topic. With no brokers, one answer that names no leader has it all.
func (f *fleet) answer(end int64, broker, brokers int32) (events []offsets.Event) {
	event := offsets.Event{Kind: offsets.KindWatermarks}
	if brokers > 0 {
		event.Leader = &broker
	}
	for p := broker; p < f.partitions; p += max(1, brokers) {
		event.Watermarks = append(event.Watermarks, offsets.Watermark{Partition: p, End: end, Stable: end})
	}
	for _, topic := range f.topics {
		event.Topic = topic
		events = append(events, event)
	}
	return events
}

// poll gives the answers of all brokers at once.
func (f *fleet) poll(end int64, brokers int32) (events []offsets.Event) {
	for broker := range max(1, brokers) {
		events = append(events, f.answer(end, broker, brokers)...)
	}
	return events
}

// stepAt runs the timers that come first, as a loop does. It returns the transitions.
func (f *fleet) stepAt(after time.Duration, events []offsets.Event) (transitions []alerting.Transition) {
	at := sim.Epoch.Add(after)
	for {
		due, isDue := f.Due()
		if !isDue || !due.Before(at) {
			return append(transitions, f.Step(offsets.Step{At: at, Events: events})...)
		}
		transitions = append(transitions, f.Step(offsets.Step{At: due})...)
	}
}

// pollInTurn lets some brokers answer a millisecond apart.
func (f *fleet) pollInTurn(after time.Duration, end int64, answering, brokers int32) (transitions []alerting.Transition) {
	for broker := range answering {
		transitions = append(transitions, f.stepAt(after+time.Duration(broker)*time.Millisecond, f.answer(end, broker, brokers))...)
	}
	return transitions
}

func TestSixBrokersCostNoMoreEvaluationsThanOne(t *testing.T) {
	isAboutLogs := func(r *alerting.Rule) bool { return r.Scope == rules.Log }
	evaluations := func(brokers int32, phase time.Duration) int64 {
		f := newFleet(t, 10, 12, "")
		f.round(120)
		before := f.Stats().Evaluations
		for poll := range int64(10) {
			f.pollInTurn(time.Duration(6+2*poll)*time.Second+phase, 101+poll, brokers, brokers)
		}
		f.stepAt(25500*time.Millisecond, nil)
		return (f.Stats().Evaluations - before) / int64(10*len(slices.DeleteFunc(slices.Clone(f.Rulebook.InForce), isAboutLogs)))
	}
	// Each group has lag from the first poll on, and so is judged on each of 19 whole seconds.
	for phase, want := range map[time.Duration]int64{300 * time.Millisecond: 19 + 10, time.Second - offsets.PollLead: 19} {
		if one, six := evaluations(1, phase), evaluations(6, phase); one != want || six != want {
			t.Errorf("%v after the second, a group is judged %d times with one broker and %d with six; want %d", phase, one, six, want)
		}
	}
}

func TestEveryAnswerIsJudged(t *testing.T) {
	for name, test := range map[string]struct {
		at, firesAt time.Duration
		answering   int32
	}{
		"as the last broker answers":              {6300 * time.Millisecond, 6302 * time.Millisecond, 3},
		"on the next second, if a broker is mute": {6300 * time.Millisecond, 7 * time.Second, 1},
		"on the second that is about to come":     {6950 * time.Millisecond, 7 * time.Second, 3},
		"on the second itself":                    {7 * time.Second, 7 * time.Second, 1},
	} {
		f := newFleet(t, 1, 3, "{alert: Any, expr: lag > 0}")
		f.round(3)
		fired := f.pollInTurn(test.at, 101, test.answering, 3)
		fired = append(fired, f.stepAt(8*time.Second, nil)...)
		if len(fired) != 1 || fired[0].Alert.FiredAt.Sub(sim.Epoch) != test.firesAt {
			t.Errorf("%s: %+v", name, fired)
		}
	}
}

// BenchmarkBrokers takes the polls of 10,000 groups with 30 partitions each, which commit every other poll.
func BenchmarkBrokers(b *testing.B) {
	for _, brokers := range []int32{1, 3, 30} {
		b.Run(fmt.Sprint(brokers), func(b *testing.B) {
			f := newFleet(b, 10_000, 30, "")
			for range 5 {
				f.round(30_000)
			}
			for b.Loop() {
				began := time.Duration(f.rounds) * 5 * time.Second
				f.pollInTurn(began+300*time.Millisecond, 100*f.rounds+30, brokers, brokers)
				f.pollInTurn(began+2300*time.Millisecond, 100*f.rounds+60, brokers, brokers)
				f.round(30_000)
			}
		})
	}
}
