package offsets

import (
	"testing"
	"time"
)

func TestTheClockFollowsOnlyAJumpThatLastsAndThatKafkaAllows(t *testing.T) {
	const days = 100 * 24 * time.Hour
	for name, test := range map[string]struct {
		jump, lasts, wantAhead      time.Duration
		kafkaDisagrees, wantSetBack bool
	}{
		"a drift":                 {jump: 3 * time.Second, lasts: time.Hour, wantAhead: 3 * time.Second},
		"briefly ahead":           {jump: days, lasts: 5 * time.Second},
		"briefly behind":          {jump: -days, lasts: 5 * time.Second},
		"ahead of Kafka for long": {jump: days, lasts: time.Hour, kafkaDisagrees: true},
		"a suspend":               {jump: 8 * time.Hour, lasts: time.Hour, wantAhead: 8 * time.Hour},
		"a correction":            {jump: -8 * time.Hour, lasts: time.Hour, wantSetBack: true},
	} {
		var c clock
		last := c.advance(logTime, 0)
		const span = 2 * time.Minute
		for passed := time.Second; passed <= span; passed += time.Second {
			wall := logTime.Add(passed)
			if test.kafkaDisagrees {
				c.hear([]Event{{Kind: KindCommit, TS: wall}})
			}
			if passed <= test.lasts {
				wall = wall.Add(test.jump)
			}
			now := c.advance(wall, time.Second)
			if !now.After(last) {
				t.Fatalf("%s: it went from %v to %v", name, last, now)
			}
			last = now
		}
		if ahead := last.Sub(logTime) - span; ahead != test.wantAhead || c.wasSetBack() != test.wantSetBack {
			t.Errorf("%s: it is %v ahead, and set back is %v", name, ahead, c.wasSetBack())
		}
	}
}
