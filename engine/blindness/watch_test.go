package blindness

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

func TestOwnAlertsFireAndResolveOnlyOnceTheirReasonsHaveLasted(t *testing.T) {
	c := model.New("c", 2*time.Second, nil)
	c.Ready = true
	shard := &model.Shard{State: offsets.Live}
	c.Shards[0] = shard
	suspended := map[string][]string{}
	w := New(c, func() map[string][]string { return suspended }, "")

	second := 0
	expect := func(seconds int, want ...string) {
		t.Helper()
		var got []string
		for range seconds {
			second++
			c.Now = series.Timestamp(1e18).Add(time.Duration(second) * time.Second)
			for _, heard := range w.Check() {
				got = append(got, fmt.Sprint(second, " ", heard.Alert.State, " ", heard.Alert.Severity))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	set := func(state offsets.ShardState) {
		*shard = model.Shard{State: state, Interrupted: state == offsets.Blind, InterruptedAt: c.Now, Reason: "broker 1 is down"}
		w.CheckSoon()
	}

	expect(10)
	set(offsets.Blind)
	expect(20)
	set(offsets.Live)
	expect(30) // so short an outage is no news

	suspended["a"] = []string{"Costly"}
	set(offsets.Blind)
	expect(40, "61 firing warning", "91 firing critical")
	if alerts := w.Alerts(); len(alerts) != 2 || alerts[1].Labels[alerting.TeamLabel] != "a" {
		t.Errorf("%+v", alerts)
	}

	clear(suspended)
	expect(60) // while it is blind, it cannot tell that a gap has closed
	set(offsets.Live)
	expect(70, "176 resolved critical", "221 resolved warning")
}
