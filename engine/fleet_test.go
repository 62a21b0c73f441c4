package engine_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
)

var fleetSeeds = flag.Uint64("fleets", 2, "how many variations of each story of a fleet to play")

const sharedHost = "192.0.2.7"

// eachWorld plays a story to one engine and to three replicas, from several seeds.
func eachWorld(t *testing.T, story func(*testing.T, *world)) {
	for seed := range *fleetSeeds {
		replicas := 1 + 2*int(seed%2)
		t.Run(fmt.Sprintf("seed %d on %d", seed, replicas), func(t *testing.T) {
			t.Parallel()
			story(t, newWorld(t, seed, replicas))
		})
	}
}

// expectLink checks that some apps are linked to each other and to no other, and that none was ever told of another origin.
func (w *world) expectLink(origin string, apps ...*app) {
	w.tb.Helper()
	for _, a := range apps {
		var related []string
		for _, other := range apps {
			if other != a {
				related = append(related, other.Name)
			}
		}
		slices.Sort(related)
		if got := w.firing(a); got["origin"] != origin || got["related"] != strings.Join(related, ",") {
			w.tb.Errorf("%s has the origin %q and is related to %q, want %q and %v: %s",
				a.Name, got["origin"], got["related"], origin, related, got["description"])
		}
		for _, told := range w.told[a.Name] {
			if got := told.Annotations["origin"]; got != origin && got != "" {
				w.tb.Errorf("%s was told of the origin %q", a.Name, got)
			}
		}
	}
}

func (w *world) expectNoLinks() {
	w.tb.Helper()
	if len(w.told) == 0 {
		w.tb.Fatal("nobody was paged")
	}
	for group, alerts := range w.told {
		if i := slices.IndexFunc(alerts, func(a alerting.Alert) bool { return a.Diagnosis.Link != nil }); i >= 0 {
			w.tb.Errorf("%s was linked: %+v", group, *alerts[i].Diagnosis.Link)
		}
	}
}

func (w *world) expectText(a *app, annotation string, parts ...string) {
	w.tb.Helper()
	for _, part := range parts {
		if text := w.firing(a)[annotation]; !strings.Contains(text, part) {
			w.tb.Errorf("the %s of %s lacks %q: %s", annotation, a.Name, part, text)
		}
	}
}

// starveHost puts the first member of three apps on one host, and slows some of those.
func starveHost(w *world, slowed int) []*app {
	tenants := w.add(7)[:3]
	for _, a := range tenants {
		a.hosts[0] = sharedHost
	}
	w.start(6 * time.Minute)
	for _, a := range tenants[:slowed] {
		slow(a.Owned(0), w.between(0.1, 0.5))
	}
	w.run(4 * time.Minute)
	return tenants
}

func TestAStarvedHostIsTheOrigin(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		tenants := starveHost(w, 3)
		w.expectLink("host "+sharedHost, tenants...)
		w.expectText(tenants[0], "description", "3 of the 3 groups on 192.0.2.7 slowed there")
		w.expectText(tenants[0], "next_step", "Check the host 192.0.2.7 first")

		explained, _ := view.Explain(w.engines[0], tenants[0].Name)
		if explained.Link == nil || explained.Origin != "host "+sharedHost {
			t.Errorf("it is explained with the link %+v", explained.Link)
		}
	})
}

func TestOneBadProcessIsNoNoisyNeighbour(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		bad := starveHost(w, 1)[0]
		w.expectNoLinks()
		w.expectText(bad, "next_step", "Suspect the process before its host, where 2 other groups kept up.")
		if step := w.firing(bad)["next_step"]; strings.Contains(step, "noisy") {
			t.Error(step)
		}
	})
}

func TestAnOriginOutlastsARestartAndTheRecoveryOfOthers(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		tenants := starveHost(w, 3)
		w.restart()
		w.run(6 * time.Minute)
		w.expectLink("host "+sharedHost, tenants...)

		slow(tenants[0].Partitions, 100)
		slow(tenants[1].Partitions, 100)
		slow(tenants[2].Partitions, 1.5)
		w.run(5 * time.Minute)
		w.expectLink("host "+sharedHost, tenants[2])
	})
}

func TestAHostIsClearedWhenOneTenantAloneStaysSlow(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		tenants := starveHost(w, 3)
		slow(tenants[0].Partitions, 100)
		slow(tenants[1].Partitions, 100)
		w.run(5 * time.Minute)
		told := w.told[tenants[2].Name]
		if last := told[len(told)-1]; last.Diagnosis.Link != nil {
			t.Errorf("it was last told %+v", *last.Diagnosis.Link)
		}
	})
}

func TestNoLinkIsDrawnWhileAReplicaIsMissing(t *testing.T) {
	w := newWorld(t, 0, 2)
	w.cutOff = true
	tenants := starveHost(w, 3)
	w.expectNoLinks()
	w.cutOff = false
	w.run(30 * time.Second)
	w.expectLink("host "+sharedHost, tenants...)
}

func TestASlowBrokerIsTheOrigin(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		w.brokers = 4
		apps := w.add(5)
		w.start(6 * time.Minute)
		for _, a := range apps {
			slow([]*sim.Partition{a.Partitions[2], a.Partitions[6], a.Partitions[10]}, w.between(0.1, 0.5))
		}
		w.run(4 * time.Minute)
		w.expectLink("broker 2", apps...)
		w.expectText(apps[0], "next_step", "Check broker 2 first")
	})
}

// With three members and three brokers, each member has the partitions of just one broker.
func TestAHostAndABrokerAreToldApartByTheHealthyGroups(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		w.brokers = 3
		w.expectLink("host "+sharedHost, starveHost(w, 3)...)
	})
}

func TestNoOriginIsNamedWhenTwoFitAlike(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		w.brokers = 3
		apps := w.add(3)
		for _, a := range apps {
			a.hosts[0] = sharedHost
		}
		w.start(6 * time.Minute)
		for _, a := range apps {
			slow(a.Owned(0), 0.3)
		}
		w.run(4 * time.Minute)
		w.expectLink("", apps...)
		w.expectText(apps[0], "description", "That fits both host 192.0.2.7 and broker 0.")
	})
}

func threeReaders(w *world) []*app {
	readers := w.add(6)[:3]
	w.readAlong(readers[0], readers[1])
	w.readAlong(readers[0], readers[2])
	w.start(6 * time.Minute)
	return readers
}

func stopAtRecord(partition int, readers ...*app) {
	poison := readers[0].Partitions[partition].End
	for _, a := range readers {
		p := a.Partitions[partition]
		p.Position = float64(poison)
		p.Consume = 0
		a.Commit(p)
	}
}

func TestARecordThatStopsEveryReaderIsTheOrigin(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		w.brokers = 12
		readers := threeReaders(w)
		stopAtRecord(5, readers...)
		w.run(65 * time.Second)
		w.expectLink("topic topic-000", readers...)
		w.expectText(readers[1], "description", fmt.Sprintf("at about offset %.0f of topic-000 partition 5", readers[0].Partitions[5].Position))
	})
}

// A record blocks a whole member of Java's client, whose last commit is from a few seconds before.
func TestReadersNeedNotStandAtTheVeryOffset(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		readers := threeReaders(w)
		w.run(time.Duration(w.rand.IntN(5)) * time.Second)
		for _, a := range readers {
			for _, p := range a.Owned(1) {
				stop(p)
			}
		}
		w.run(2 * time.Minute)
		w.expectLink("topic topic-000", readers...)
	})
}

func TestReadersThatStopWhereAnotherGetsPastAreOnlyRelated(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		readers := threeReaders(w)
		stopAtRecord(5, readers[:2]...)
		w.run(2 * time.Minute)
		w.expectLink("", readers[:2]...)
		w.expectText(readers[0], "description", "while 1 other reader got past it")
	})
}

func TestReadersThatAllWaitForOneDatabaseDoNotBlameTheirTopic(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		readers := threeReaders(w)
		for partition := range readers[0].Partitions {
			stopAtRecord(partition, readers...)
		}
		w.run(2 * time.Minute)
		w.expectLink("", readers...)
	})
}

func TestASurgeOnATopicIsTheOriginForItsReaders(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		readers := threeReaders(w)
		for _, p := range readers[0].Partitions {
			p.Produce *= 8
		}
		w.run(4 * time.Minute)
		w.expectLink("topic topic-000", readers...)
	})
}

func TestGroupsThatSlowTogetherAreRelated(t *testing.T) {
	for name, polls := range map[string]bool{"steady clients": false, "Java's client": true} {
		t.Run(name, func(t *testing.T) {
			eachWorld(t, func(_ *testing.T, w *world) {
				apps := w.add(9)
				for _, a := range apps {
					a.Polls = polls
				}
				w.start(6 * time.Minute)
				apps[8].Scale(0)
				w.run(3 * time.Minute)
				for _, a := range apps[:4] {
					slow(a.Partitions, w.between(0, 0.7))
					w.run(time.Duration(w.rand.IntN(4)) * time.Second)
				}
				w.run(7 * time.Minute)
				w.expectLink("", apps[:4]...)
				w.expectLink("", apps[8])
			})
		})
	}
}

// pipeline gives three stages, of which the last has the least to spare.
func pipeline(w *world) []*app {
	stages := w.add(6)[:3]
	for i, share := range []float64{5, 10, 1.4} {
		slow(stages[i].Partitions, share)
	}
	w.feed(stages[0], stages[1])
	w.feed(stages[1], stages[2])
	w.start(6 * time.Minute)
	return stages
}

func TestAFloodIsTracedToTheStageThatHung(t *testing.T) {
	for hung := range 2 {
		t.Run(fmt.Sprint("stage ", hung), func(t *testing.T) {
			eachWorld(t, func(t *testing.T, w *world) {
				stages := pipeline(w)
				stranger := w.apps[5]
				stranger.Paused = true
				w.run(2 * time.Minute)
				stages[hung].Paused = true
				w.run(time.Duration(5+w.rand.IntN(20)) * time.Minute)
				stages[hung].Paused = false
				stranger.Paused = false // at the same moment, but it had stopped at another
				w.run(4 * time.Minute)

				last, origin := stages[2], "group "+stages[hung].Name
				w.expectLink(origin, last)
				if first := w.told[last.Name][0]; first.Annotations["origin"] != origin {
					t.Errorf("the first page says %v", first.Annotations)
				}
			})
		})
	}
}

func TestAFloodIsNotTracedWhenTwoGroupsHungAlike(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		stages := pipeline(w)
		for _, paused := range []bool{true, false} {
			stages[1].Paused = paused
			w.apps[5].Paused = paused
			w.run(6 * time.Minute)
		}
		w.expectLink("", stages[2])
	})
}

func TestASurgeIsNotBlamedOnAGroupThatComesBackAtThatMoment(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		apps := w.add(2)
		w.start(6 * time.Minute)
		apps[0].Paused = true
		w.run(10 * time.Minute)
		apps[0].Paused = false
		for _, p := range apps[1].Partitions {
			p.Produce *= 8
		}
		w.run(4 * time.Minute)
		w.expectNoLinks()
	})
}

// breakAtRandom gives each app a fault of its own at a time of its own, and ends most of them again.
func breakAtRandom(w *world, over time.Duration) {
	faults := []func(*app){
		func(a *app) { slow(a.Partitions, w.between(0.1, 0.6)) },
		func(a *app) { slow(a.Owned(w.rand.IntN(3)), w.between(0, 0.5)) },
		func(a *app) { a.Partitions[w.rand.IntN(12)].Consume = 0 },
		func(a *app) { a.Partitions[w.rand.IntN(12)].Produce *= 10 },
		func(a *app) { a.Paused = true },
		func(a *app) { a.Scale(0) },
		func(a *app) {
			for _, p := range a.Partitions {
				p.Produce *= 6
			}
		},
	}
	events := map[int][]func(){}
	for _, a := range w.apps {
		at := w.rand.IntN(int(over.Seconds()))
		events[at] = append(events[at], func() { faults[w.rand.IntN(len(faults))](a) })
		mendedAt := at + 120 + w.rand.IntN(600)
		events[mendedAt] = append(events[mendedAt], func() {
			a.Paused = false
			a.Scale(3)
			slow(a.Partitions, 5)
		})
	}
	for second := range int(over.Seconds()) + 150 {
		for _, event := range events[second] {
			event()
		}
		w.run(time.Second)
	}
}

func TestIndependentFaultsDrawNoLink(t *testing.T) {
	hostsOf := map[string]func(w *world, member int) string{
		"on shared hosts":        func(w *world, _ int) string { return fmt.Sprint("192.0.2.", w.rand.IntN(200)) },
		"behind one NAT address": func(*world, int) string { return sharedHost },
		"behind a gateway for each zone": func(_ *world, member int) string {
			return fmt.Sprint("192.0.2.", member)
		},
	}
	for name, hostOf := range hostsOf {
		t.Run(name, func(t *testing.T) {
			eachWorld(t, func(t *testing.T, w *world) {
				w.brokers = 3
				for _, a := range w.add(200) {
					for member := range 3 {
						a.hosts[member] = hostOf(w, member)
					}
				}
				w.start(3 * time.Minute)
				breakAtRandom(w, time.Duration(5+w.rand.IntN(20))*time.Minute)
				if len(w.told) < 150 {
					t.Errorf("only %d groups were paged for", len(w.told))
				}
				w.expectNoLinks()
			})
		})
	}
}

func TestOneNATAddressIsNoOriginEvenWhenAllSlowTogether(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		apps := w.add(4)
		for _, a := range apps {
			a.hosts = map[int]string{0: sharedHost, 1: sharedHost, 2: sharedHost}
		}
		w.start(6 * time.Minute)
		for _, a := range apps {
			slow(a.Partitions, 0.3)
		}
		w.run(4 * time.Minute)
		w.expectLink("", apps...)
	})
}

func TestGroupsThatWereBehindAtTheStartAreNotRelated(t *testing.T) {
	w := newWorld(t, 0, 1)
	for _, a := range w.add(5) {
		for _, p := range a.Partitions {
			p.End = 10_000
			p.Consume = 0
		}
	}
	w.start(10 * time.Minute)
	w.expectNoLinks()
}

// BenchmarkLinking gives the time that linking takes as a share of the rest of a step, with 2,000 of 10,000 groups unwell.
// It counts the tracing of each group too, by timing an engine that does neither.
func BenchmarkLinking(b *testing.B) {
	w := newWorld(b, 0, 1)
	w.brokers = 3
	for i, a := range w.add(10_000) {
		for member := range 3 {
			a.hosts[member] = fmt.Sprint("host-", (i+member*3331)%10_000/5)
		}
	}
	w.start(30 * time.Second)
	for i, a := range w.apps[:2000] {
		switch i / 5 % 3 {
		case 0:
			slow(a.Owned(0), 0.2)
		case 1:
			slow(a.Partitions, 0.2)
		default:
			a.Paused = true
		}
	}
	w.run(100 * time.Second)

	e := w.engines[0]
	var took [2]time.Duration // with linking, and without
	for b.Loop() {
		for second := range 20 {
			w.tick()
			without := second / 10
			if without == 1 {
				e.Fleet.LinkedAt = e.Cluster.Now.Add(time.Second)
				for _, g := range e.Cluster.Listed {
					cmp.Or(g.Link.Unwell, &linking.Unwell{}).TracedAt = e.Fleet.LinkedAt
				}
			}
			start := time.Now()
			w.step()
			took[without] += time.Since(start)
		}
	}
	b.ReportMetric(float64(len(e.Fleet.Report().Troubles)), "unwell")
	b.ReportMetric(100*(took[0].Seconds()/took[1].Seconds()-1), "%added")
}
