package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/webhook"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// This pinned store is of format 1, and its alerts have the optional field "diagnosis". It must never be made again.
//
// It holds a firing alert of the group billing in the cluster shop, whose partitions a:1 and b:0 are stuck.
// It also holds that alert's first message, which the receiver "pager" has not been sent.
const storeWithDiagnosis = "testdata/format1-diagnosis.db.gz"

func TestAStoreOfFormat1WithADiagnosisOpensWhole(t *testing.T) {
	want := alerting.Diagnosis{Cause: "stuck_partition", Partitions: map[string][]int32{"a": {1}, "b": {0}}}

	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(unzipStore(t, storeWithDiagnosis))
	must(t, err)
	d, err := New(store.New(disk, log), state, "", log)
	must(t, err)
	pager := make(channelNotifier, 10)
	must(t, d.Configure(policy.Routing{Receivers: []string{"pager"}}, map[string]notifiers.Receiver{"pager": {Notifier: pager}}, nil))
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Behind, expr: behind > 50s}]"), measure.Catalogue)
	must(t, err)
	loop, err := d.NewLoop(engine.Config{Cluster: "shop", Rules: ruleSet})
	must(t, err)

	// One step gives no history, so the cause can only come from the store.
	events := []offsets.Event{{Kind: offsets.KindReady}}
	for _, topic := range []string{"a", "b"} {
		for partition := range int32(2) {
			mark := offsets.Watermark{Partition: partition, End: 9000, Stable: 9000}
			events = append(events,
				offsets.Event{Kind: offsets.KindCommit, Group: "billing", Topic: topic, Partition: partition, Offset: 600},
				offsets.Event{Kind: offsets.KindWatermarks, Topic: topic, Watermarks: []offsets.Watermark{mark}},
			)
		}
	}
	loop.Step(offsets.Step{At: time.Date(2026, 1, 31, 3, 10, 0, 0, time.UTC), Events: events})
	firing := loop.Engine().Firing("billing")
	must(t, d.Close())
	if len(firing) != 1 || !cmp.Equal(firing[0].Diagnosis, want) || firing[0].Annotations["partitions"] != "a:1,b:0" {
		t.Errorf("the firing alerts are %+v", firing)
	}

	// An unsent message is not migrated, so its diagnosis shows that the field itself was read.
	if len(pager) != 1 {
		t.Fatalf("the pager got %d messages, want only the unsent one", len(pager))
	}
	unsent := <-pager
	if diff := cmp.Diff(want, unsent.Alerts[0].Diagnosis); diff != "" {
		t.Error(diff)
	}
	body, err := json.Marshal(webhook.PayloadOf(unsent))
	must(t, err)
	if bytes.Contains(bytes.ToLower(body), []byte("diagnosis")) {
		t.Errorf("the field is only for the store, but the webhook's body has it: %s", body)
	}
}

// A channelNotifier passes on the messages that it is given.
type channelNotifier chan notifiers.Message

func (c channelNotifier) Notify(_ context.Context, _ notifiers.Gate, m notifiers.Message) error {
	c <- m
	return nil
}
