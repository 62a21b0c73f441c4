package config

import (
	"testing"
	"time"
)

func TestASchedulesNextRun(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		spec        string
		zone        *time.Location
		after, want string
	}{
		{"0 2 * * *", nil, "2026-01-31T03:00:00Z", "2026-02-01T02:00:00Z"},
		{" 0  2 * * * ", berlin, "2026-01-31T03:00:00Z", "2026-02-01T01:00:00Z"},
		{"0 2 * * *", berlin, "2026-07-01T03:00:00Z", "2026-07-02T00:00:00Z"},
		{"@hourly", nil, "2026-01-31T03:00:00Z", "2026-01-31T04:00:00Z"},
		{"*/15 7-18 * * MON-FRI", nil, "2026-01-30T18:50:00Z", "2026-02-02T07:00:00Z"},
		{"0 0 * * 7", nil, "2026-01-26T03:00:00Z", "2026-02-01T00:00:00Z"},
		{"0 0 * * 6-7", nil, "2026-01-31T03:00:00Z", "2026-02-01T00:00:00Z"},
		// 02:30 does not come on the first of these days, and comes twice on the second.
		{"30 2 * * *", berlin, "2026-03-28T12:00:00Z", "2026-03-30T00:30:00Z"},
		{"30 2 * * *", berlin, "2026-10-25T00:31:00Z", "2026-10-26T01:30:00Z"},
	} {
		var spec cronSpec
		after, _ := time.Parse(time.RFC3339, test.after)
		if err := spec.UnmarshalText([]byte(test.spec)); err != nil {
			t.Fatal(err)
		}
		if got := spec.in(test.zone).Next(after).UTC().Format(time.RFC3339); got != test.want {
			t.Errorf("%q after %s: got %s, want %s", test.spec, test.after, got, test.want)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{"0 2 * * *", "@weekly", "*/5 7-18 1,15 JAN-MAR 5-7", "0 0 29 2 *", "TZ=", "? ? ? ? ?", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var spec cronSpec
		if spec.UnmarshalText([]byte(text)) != nil {
			return
		}
		now := time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
		if next := spec.in(nil).Next(now); !next.After(now) {
			t.Errorf("%q runs next at %v", text, next)
		}
	})
}
