package dispatch

import (
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/engine"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
)

// This pinned store is of format 1, and its habits have the optional field "topics". It must never be made again.
// makeEnvelopes says what its groups did.
const storeWithEnvelopes = "testdata/format1-envelopes.db.gz"

func openLoop(t *testing.T, dir, cluster string) (*Dispatcher, *pipeline.Loop) {
	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	d, err := New(store.New(disk, log), state, "", log)
	must(t, err)
	must(t, d.Configure(policy.Routing{}, nil, nil))
	loop, err := d.NewLoop(engine.Config{Cluster: cluster})
	must(t, err)
	return d, loop
}

func makeEnvelopes(t *testing.T) {
	dir := t.TempDir()
	play := func(group string, story func(*sim.Group)) {
		d, loop := openLoop(t, dir, group) // a cluster for each, since a simulation has one group
		story(sim.New(group, loop.Step))
		must(t, d.Close())
	}
	play("service", func(g *sim.Group) {
		g.AddTopic("retry", 1, 1, 50)[0].Hold = 5 * time.Minute
		g.AddTopic("short", 1, 1.0/200, 50)[0].OneShort = true
		sink := g.AddTopic("sink", 1, 10, 50)[0]
		sink.Batch = 1000
		g.Scale(1)
		g.Start()
		g.Run(time.Hour)
		sink.Produce = 4
		g.Run(time.Hour)
	})
	play("job", func(g *sim.Group) {
		g.AddTopic("t", 1, 1, 50)
		g.Start()
		for range 4 {
			g.Scale(1)
			g.Run(2 * time.Minute)
			g.Scale(0)
			g.Run(28 * time.Minute)
		}
	})
	zipStore(t, dir)
}

func TestAStoreOfFormat1WithEnvelopesOpensWhole(t *testing.T) {
	if *makeFormat != "" {
		makeEnvelopes(t)
		return
	}
	for group, want := range map[string]map[string]string{
		"service": {
			"retry": "It commits no record that is much younger than 5m. While it runs, it commits within 5m4s of a record's arrival. " +
				"This rests on 27 commits.",
			"short": "It commits one offset short, so a lag of 1 is normal. While it runs, it commits within 1s of a record's arrival. " +
				"This rests on 16 commits.",
			"sink": "It commits a partition once 1,000 records have come. While it runs, it commits within 1s of a batch's last record. " +
				"This rests on 3 commits.",
		},
		"job": {
			"t": "It runs about every 30m. Its next run is due by 2026-01-31 05:01 UTC. " +
				"While it runs, it commits within 4s of a record's arrival. This rests on 4 runs and 75 commits.",
		},
	} {
		d, loop := openLoop(t, unzipStore(t, storeWithEnvelopes), group)
		var events []offsets.Event
		for topic := range want {
			events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: group, Topic: topic})
		}
		loop.Step(offsets.Step{At: sim.Epoch.Add(2 * time.Hour), Events: append(events, offsets.Event{Kind: offsets.KindReady})})

		got := map[string]string{}
		detail, _ := view.DetailOf(loop.Engine(), group)
		for _, e := range detail.Normal {
			got[e.Topic] = e.Description + " " + e.Basis
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		must(t, d.Close())
	}
}
