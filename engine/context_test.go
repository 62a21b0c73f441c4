package engine_test

import (
	"strings"
	"testing"
	"time"
)

func rollOut(w *world, a *app, members int) {
	for member := range members {
		a.Restart(member)
		w.run(20 * time.Second)
	}
}

func TestATroubleIsSaidToFollowADeployOnlyIfItDid(t *testing.T) {
	stories := map[string]struct {
		play    func(*world, *app)
		follows bool
	}{
		"it slows a minute after a rollout": {func(w *world, a *app) {
			rollOut(w, a, 3)
			w.run(time.Minute)
			slow(a.Partitions, 0.3)
		}, true},
		"each new member is slow": {func(w *world, a *app) {
			for member := range 3 {
				a.Restart(member)
				slow(a.Owned(member), 0.3)
				w.run(40 * time.Second)
			}
		}, true},
		"all stop, and others start": {func(w *world, a *app) {
			a.Scale(0)
			w.run(10 * time.Second)
			a.Scale(3)
			slow(a.Partitions, 0.3)
		}, true},
		"it crashed, and was brought back": {func(w *world, a *app) {
			a.Scale(0)
			w.run(3 * time.Minute)
			a.Scale(3)
			slow(a.Partitions, 0.3)
		}, false},
		"the rollout was long before": {func(w *world, a *app) {
			rollOut(w, a, 3)
			w.run(15 * time.Minute)
			slow(a.Partitions, 0.3)
		}, false},
		"only one member was replaced": {func(w *world, a *app) {
			rollOut(w, a, 1)
			slow(a.Partitions, 0.3)
		}, false},
		"it was scaled out": {func(_ *world, a *app) {
			a.Scale(6)
			slow(a.Partitions, 0.3)
		}, false},
		"it was restarted because it had slowed": {func(w *world, a *app) {
			slow(a.Partitions, 0.3)
			w.run(2 * time.Minute)
			rollOut(w, a, 3)
		}, false},
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 0, 1)
			a := w.add(1)[0]
			w.start(10 * time.Minute)
			story.play(w, a)
			w.run(5 * time.Minute)
			if got := w.firing(a); strings.Contains(got["description"], "as in a deploy") != story.follows {
				t.Errorf("%v", got)
			}
		})
	}
}

func TestAdviceIsInTheTermsOfTheFramework(t *testing.T) {
	const connect, streams = "connector-consumer-orders-to-s3-%d", "scorer-4f1c-StreamThread-%d-consumer"
	surge := func(a *app) {
		for _, p := range a.Partitions {
			p.Produce *= 8
		}
	}
	for _, story := range []struct {
		client            string
		fault             func(*app)
		framework, advice string
	}{
		{connect, func(a *app) { a.Scale(0) }, "Kafka Connect", "GET /connectors/orders-to-s3/status. A FAILED task"},
		{connect, func(a *app) { a.Paused = true }, "Kafka Connect", "A PAUSED connector"},
		{connect, func(a *app) { a.Partitions[1].Consume = 0 }, "Kafka Connect", "errors.tolerance=all"},
		{connect, surge, "Kafka Connect", "Raise tasks.max of the connector orders-to-s3, up to 12 tasks"},
		{streams, func(a *app) { a.Paused = true }, "Kafka Streams", "restores its state stores"},
		{streams, surge, "Kafka Streams", "Raise num.stream.threads"},
		{"connector-%d", func(a *app) { a.Paused = true }, "", "Take a thread dump of a consumer"},
	} {
		t.Run(story.advice, func(t *testing.T) {
			w := newWorld(t, 0, 1)
			a := w.add(1)[0]
			a.client = story.client
			w.start(6 * time.Minute)
			story.fault(a)
			w.run(3 * time.Minute)
			w.expectText(a, "next_step", story.advice)
			if got := w.firing(a)["framework"]; got != story.framework {
				t.Errorf("its framework is %q", got)
			}
		})
	}
}
