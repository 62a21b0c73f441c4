package engine_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
)

// A closed loop: an autoscaler sets a group's members, which changes its lag, which the autoscaler then reads.
// Both scalers go through the same model of Kubernetes. It asks every 15 s, a pod needs 30 s to start, each change of members
// stops the group for 5 s, and members are taken away only when fewer have been asked for throughout its stabilisation window.

const (
	scaledPartitions = 24
	memberCanDo      = 100.0 // records a second
	scaledFor        = 6 * time.Hour
)

type workload struct {
	name    string
	traffic func(at time.Duration) float64 // of the whole topic
	fault   func(at time.Duration, partitions []*sim.Partition)
	limit   float64 // what all members together can do, because of a database; 0 if there is none
}

func wave(at time.Duration) float64 { return 700 - 550*math.Cos(2*math.Pi*at.Hours()/3) }

func steady(time.Duration) float64 { return 450 }

func during(at, from, to time.Duration) bool { return from <= at && at < to }

var workloads = []workload{
	{name: "waves", traffic: wave},
	{name: "steady", traffic: steady},
	{name: "bursts", traffic: func(at time.Duration) float64 {
		if during(at%time.Hour, 30*time.Minute, 45*time.Minute) {
			return 1100
		}
		return 250
	}},
	{name: "poison record", traffic: steady, fault: func(at time.Duration, partitions []*sim.Partition) {
		partitions[3].Uncommitted = during(at, 2*time.Hour, 4*time.Hour)
	}},
	{name: "hot key", traffic: steady, fault: func(at time.Duration, partitions []*sim.Partition) {
		if during(at, 2*time.Hour, 3*time.Hour) {
			partitions[3].Produce = 130
		}
	}},
	{name: "full database", limit: 1000, traffic: wave},
}

// A scalerModel gives the members that it wants, or -1 if it cannot tell.
type scalerModel struct {
	want       func(h *harness) int
	stabilises time.Duration
}

var byRates = scalerModel{want: func(h *harness) int {
	if advice, _, err := view.Scale(h.Engine, "g"); err == nil {
		return advice.Members
	}
	return -1
}}

// byLag is KEDA's Kafka scaler, with the tolerance of Kubernetes' autoscaler.
func byLag(lagThreshold float64, stabilises time.Duration) scalerModel {
	return scalerModel{stabilises: stabilises, want: func(h *harness) int {
		members, lag := float64(h.sim.Members()), h.Cluster.Groups["g"].Reading.Lag
		if math.Abs(lag/lagThreshold/members-1) <= 0.1 {
			return h.sim.Members()
		}
		return int(math.Ceil(lag / lagThreshold))
	}}
}

type outcome struct {
	minutesBehind, memberHours float64 // behind is while a record has waited over 30 s
	changes                    int
}

func (o outcome) plus(other outcome) outcome {
	return outcome{o.minutesBehind + other.minutesBehind, o.memberHours + other.memberHours, o.changes + other.changes}
}

func (o outcome) String() string {
	return fmt.Sprintf("%4.0f min behind, %5.1f member-hours, %3d changes", o.minutesBehind, o.memberHours, o.changes)
}

func autoscale(t *testing.T, load workload, scaler scalerModel) (o outcome) {
	h := newHarness(t, scaledPartitions, 6, "- {alert: Never, expr: lag < 0}")
	h.sim.Outsider = false
	h.sim.Polls = true
	h.sim.CommitEvery = 5 * time.Second
	h.sim.Noise = rand.New(rand.NewPCG(1, 2))

	const tick, askEvery = 5 * time.Second, 15 * time.Second
	var asked []int // over the stabilisation window
	pods := h.sim.Members()
	var startedAt time.Duration
	for at := time.Duration(0); at < scaledFor; at += tick {
		want := -1
		if at%askEvery == 0 {
			want = scaler.want(h)
		}
		if want >= 0 {
			want = min(max(want, 1), scaledPartitions)
			asked = append(asked[max(0, len(asked)-int(scaler.stabilises/askEvery)):], want)
			if want > pods && pods == h.sim.Members() {
				startedAt = at
			}
			pods = max(want, min(pods, slices.Max(asked)))
		}
		h.sim.Paused = pods < h.sim.Members() || (pods > h.sim.Members() && at-startedAt >= 30*time.Second)
		if h.sim.Paused {
			h.sim.Scale(pods)
			o.changes++
		}

		h.all(producing(load.traffic(at) / scaledPartitions))
		if load.fault != nil {
			load.fault(at, h.sim.Partitions)
		}
		each := memberCanDo
		if load.limit > 0 {
			each = min(each, load.limit/float64(h.sim.Members()))
		}
		h.work(each)
		h.run(tick)

		o.memberHours += float64(pods) * tick.Hours()
		if h.Cluster.Groups["g"].Reading.LagAge > 30 {
			o.minutesBehind += tick.Minutes()
		}
	}
	return o
}

func TestScalingByRatesDoesNotChaseWhatMembersCannotCure(t *testing.T) {
	most := map[string]outcome{
		// KEDA's formula, at a threshold of 300, takes 82, 50, 68, 82, 73 and 100 member-hours.
		"waves": {1, 78, 30}, "steady": {0, 37, 0}, "bursts": {8, 65, 40},
		"poison record": {121, 42, 4}, "hot key": {140, 55, 5}, "full database": {180, 110, 20},
	}
	for _, load := range workloads {
		t.Run(load.name, func(t *testing.T) {
			t.Parallel()
			got, limit := autoscale(t, load, byRates), most[load.name]
			if got.minutesBehind > limit.minutesBehind || got.memberHours > limit.memberHours || got.changes > limit.changes {
				t.Errorf("got %v, want at most %v", got, limit)
			}
		})
	}
}

var compareScalers = flag.Bool("scalers", false, "compare scaling by rates with KEDA's formula, at many settings")

func TestScalingByRatesAgainstScalingByLag(t *testing.T) {
	if !*compareScalers {
		t.Skip("it takes minutes, and needs -scalers")
	}
	run := func(name string, scaler scalerModel) (total outcome) {
		for _, load := range workloads {
			o := autoscale(t, load, scaler)
			t.Logf("%-22s %-14s %v", name, load.name, o)
			total = total.plus(o)
		}
		t.Logf("%-22s %-14s %v", name, "all", total)
		return total
	}
	ours := run("lagwatch", byRates)
	for _, window := range []time.Duration{5 * time.Minute, 15 * time.Minute} {
		for _, threshold := range []float64{100, 200, 300, 400, 500, 700, 1000, 1500, 2500} {
			theirs := run(fmt.Sprintf("KEDA %v, %v", threshold, window), byLag(threshold, window))
			if theirs.minutesBehind <= ours.minutesBehind && theirs.memberHours <= ours.memberHours {
				t.Errorf("a threshold of %v is no worse on either count", threshold)
			}
		}
	}
}
