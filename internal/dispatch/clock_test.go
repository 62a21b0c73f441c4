package dispatch

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/silence"
)

func TestAClockThatIsAheadExpiresNoFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		wrong := now.AddDate(0, 0, 100)
		if got := new(Archive).surelyReached(engine.Minute{From: wrong, KafkaTime: now}); !got.Equal(now) {
			t.Errorf("from the start: %v", got)
		}

		var a Archive
		a.surelyReached(engine.Minute{From: now})
		time.Sleep(time.Hour)
		if got := a.surelyReached(engine.Minute{From: wrong}); got.After(now.Add(2 * time.Hour)) {
			t.Errorf("with no word from Kafka: %v", got)
		}
		if got := a.surelyReached(engine.Minute{From: time.Now()}); !got.Equal(time.Now()) {
			t.Errorf("once it is right again: %v", got)
		}
	})
}

func TestAClockThatIsAheadDeletesNoSilence(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	d, err := New(store.New(nil, log), nil, "", log)
	must(t, err)
	defer d.Close()
	now := time.Now()
	d.settings.Silences = d.settings.Silences.With(silence.Silence{ID: "a", EndsAt: now.Add(time.Hour)})

	for _, at := range []time.Time{now.AddDate(0, 0, 100), now, now.Add(90 * time.Minute)} {
		d.removeExpiredSilences(at)
		if len(d.settings.Silences) != 1 {
			t.Fatalf("it was deleted at %v", at)
		}
	}
	d.removeExpiredSilences(now.Add(3 * time.Hour))
	if len(d.settings.Silences) != 0 {
		t.Error("it is kept for ever")
	}
}
