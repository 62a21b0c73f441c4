package recording

import (
	"cmp"
	"encoding/json"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"lagwatch/offsets"
)

func FuzzQuickLineAgreesWithJSON(f *testing.F) {
	for _, e := range []offsets.Event{
		{Kind: offsets.KindCommit, Group: "é", Topic: "t"},
		{Kind: offsets.KindCommit, Topic: "t", Partition: 3, Offset: 1 << 50, Shard: 7, TS: time.Unix(9, 0)},
	} {
		text, _ := json.Marshal(newEventLine("2026-01-31T03:00:00Z", &e))
		if new(quickLine).commit(text) == nil {
			f.Errorf("%s takes the slow path", text)
		}
		f.Add(text)
	}

	scrape := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 5, Stable: 5}, {Partition: 1, Start: 2, End: 9, Stable: 9}}}
	poll := scrape
	poll.Leader, poll.Asked, poll.TS = new(int32(2)), time.Unix(8, 0), time.Unix(9, 0)
	for _, e := range []offsets.Event{poll, scrape} {
		text, _ := json.Marshal(newEventLine("2026-01-31T03:00:00Z", &e))
		if new(quickLine).watermarks(text) == nil {
			f.Errorf("%s takes the slow path", text)
		}
		f.Add(text)
	}

	var q quickLine
	f.Fuzz(func(t *testing.T, text []byte) {
		got := cmp.Or(q.commit(text), q.watermarks(text))
		if got == nil || !utf8.Valid(text) {
			return
		}
		var want eventLine
		if json.Unmarshal(text, &want) != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s gives %+v, not %+v", text, *got, want)
		}
	})
}
