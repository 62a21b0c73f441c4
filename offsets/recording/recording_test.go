package recording

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"lagwatch/offsets"
)

var everyKind = []offsets.Step{
	{At: logTime, Events: []offsets.Event{
		{Kind: offsets.KindSource, Shard: 7, State: offsets.Loading, Reset: true},
		{Kind: offsets.KindCommit, Shard: 7, TS: logTime.Add(-time.Minute), Group: "naïve <group>", Topic: "t", Offset: 42},
		{Kind: offsets.KindCommit, Topic: "t", Partition: 1},
		{Kind: offsets.KindGroup, Group: "g", Generation: 3, Members: []offsets.Member{
			{
				ID:                "m",
				ClientID:          "c",
				Host:              "/192.0.2.1",
				Assigned:          map[string][]int32{"t": {0, 1}},
				Subscribed:        []string{"t"},
				MaxPollIntervalMS: 300000,
			},
			{ID: "idle"},
		}},
		{Kind: offsets.KindGroup, Group: "empty"},
		{Kind: offsets.KindReady},
	}},
	{At: logTime.Add(time.Microsecond), Events: []offsets.Event{
		{Kind: offsets.KindWatermarks, Topic: "t", Asked: logTime, Watermarks: []offsets.Watermark{
			{Partition: 0, Start: 0, End: 50, Stable: 45},
			{Partition: 1, Start: 5, End: 9, Stable: 9},
			{Partition: 2, Start: 0, End: 3, Stable: 0},
		}},
		{Kind: offsets.KindWatermarks, Topic: "u", TS: logTime.Add(-time.Hour), Estimated: true, Watermarks: []offsets.Watermark{{}}},
		{Kind: offsets.KindNoRecords, Topic: "t", Offset: 49, To: 50, Assumed: true},
		{Kind: offsets.KindSource, State: offsets.Blind, Reason: "no leader"},
	}},
	{At: logTime.Add(time.Second), Events: []offsets.Event{
		{Kind: offsets.KindCommitDeleted, Group: "g", Topic: "t", Partition: 1},
		{Kind: offsets.KindGroupDeleted, Group: "g"},
		{Kind: offsets.KindTopicDeleted, Topic: "t"},
		{Kind: offsets.KindTick},
	}},
}

var logTime = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

var testHeader = offsets.Header{Cluster: "prod", Poll: 500 * time.Millisecond}

func write(t testing.TB, compress bool, steps ...offsets.Step) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, testHeader, compress)
	for _, step := range steps {
		err = errors.Join(err, w.Write(step))
	}
	err = errors.Join(err, w.Close())
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// read returns the steps of a recording, and the error that ended it.
func read(data []byte) (steps []offsets.Step, err error) {
	r, err := NewReader("in.jsonl", bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for {
		step, err := r.Next()
		if err != nil {
			return steps, err
		}
		steps = append(steps, offsets.Step{At: step.At, Events: slices.Clone(step.Events)})
	}
}

func readAll(t testing.TB, data []byte) []offsets.Step {
	t.Helper()
	steps, err := read(data)
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return steps
}

func TestARecordingGivesBackItsStepsHoweverItWasSaved(t *testing.T) {
	text := string(write(t, false, everyKind...))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	header, events, _ := strings.Cut(text, "\n")
	for name, data := range map[string]string{
		"plain":              text,
		"gzipped":            string(write(t, true, everyKind...)),
		"byte-order mark":    "\uFEFF" + text,
		"UTF-16":             utf16,
		"CRLF":               strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines":        "\n" + strings.ReplaceAll(text, "\n", " \n\n"),
		"no final newline":   strings.TrimSpace(text),
		"an unknown field":   strings.ReplaceAll(text, `"kind"`, `"colour":[1],"kind"`),
		"an unknown kind":    header + "\n" + `{"at":"2026-01-31T03:00:00Z","kind":"quota","offset":"any"}` + "\n" + events,
		"a space in times":   strings.ReplaceAll(text, "31T0", "31 0"),
		"another time zone":  strings.ReplaceAll(text, "T03:00:01Z", "T05:00:01+02:00"),
		"poll given as time": strings.Replace(text, `"500ms"`, "0.5", 1),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(everyKind, readAll(t, []byte(data)), cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
			if r, _ := NewReader(name, strings.NewReader(data)); r.Header() != testHeader {
				t.Errorf("header %+v", r.Header())
			}
		})
	}
}

// The file was written when format 1 was released. It must never be regenerated.
func TestFormat1StaysReadable(t *testing.T) {
	data, err := os.ReadFile("testdata/format1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(everyKind, readAll(t, data), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestADeniedGroupIsRecorded(t *testing.T) {
	const recording = `{"lagwatch_recording":1,"cluster":"prod","poll":"500ms"}
{"at":"2026-01-31T03:00:00Z","kind":"group_denied","group":"g","shard":2,"reason":"no grant"}
`
	step := offsets.Step{At: logTime, Events: []offsets.Event{{Kind: offsets.KindGroupDenied, Shard: 2, Group: "g", Reason: "no grant"}}}
	if diff := cmp.Diff([]offsets.Step{step}, readAll(t, []byte(recording))); diff != "" || string(write(t, false, step)) != recording {
		t.Errorf("%s\nwritten: %s", diff, write(t, false, step))
	}
}

func TestAKilledWriterLosesOnlyWhatItHadNotFlushed(t *testing.T) {
	for _, compress := range []bool{false, true} {
		var out bytes.Buffer
		w, err := NewWriter(&out, testHeader, compress)
		err = errors.Join(err, w.Write(everyKind[0]), w.Flush())
		if err != nil {
			t.Fatal(err)
		}
		flushed := out.Len()
		err = errors.Join(w.Write(everyKind[1]), w.Close())
		if err != nil {
			t.Fatal(err)
		}
		steps, err := read(out.Bytes()[:flushed+9])
		if !errors.Is(err, ErrCutOff) || !cmp.Equal(steps, everyKind[:1], cmpopts.EquateEmpty()) {
			t.Errorf("gzip %v: %d steps, then %v", compress, len(steps), err)
		}
	}
}

func TestABadRecordingNamesTheLineAndWhatToDo(t *testing.T) {
	const header = `{"lagwatch_recording":1,"cluster":"c"}` + "\n"
	const at = `{"at":"2026-01-31T03:00:00Z",`
	for _, test := range [][2]string{
		{"", "in.jsonl:1: the file is empty"},
		{"group,lag\n", `in.jsonl:1: no header: a recording starts with`},
		{`{"lagwatch_recording":2}`, "has format 2, and this lagwatch reads format 1"},
		{`{"lagwatch_recording":1,"poll":"soon"}`, `"poll" must be a duration`},
		{"\x1f\x8bxxxxxxxxxxxx", "in.jsonl: broken gzip"},
		{header + "\n{oops}\n", "in.jsonl:3: the line is not one JSON object"},
		{header + "[]\n", "in.jsonl:2: the line is not one JSON object"},
		{header + header, "in.jsonl:2: an event needs the fields"},
		{header + `{"kind":"tick"}`, `in.jsonl:2: an event needs the field "at"`},
		{header + `{"at":"3 am","kind":"tick"}`, `"at" is "3 am"; write an RFC 3339 time`},
		{header + `{"at":"9999-01-01T00:00:00Z","kind":"tick"}`, "from 1970 to 2199"},
		{header + at + `"kind":"tick"}` + "\n" + `{"at":"2026-01-31T02:00:00Z","kind":"tick"}`, `in.jsonl:3: "at" goes back`},
		{header + at + `"kind":"commit","group":"g","topic":"t","partition":0}`, `a commit event needs the field "offset"`},
		{header + at + `"kind":"commit","group":"g","topic":"t","partition":-1,"offset":1}`, `"partition" to be 0 or more`},
		{header + at + `"kind":"commit","group":"g","topic":"t","partition":0,"offset":"1"}`, `"offset" cannot be a JSON string`},
		{header + at + `"kind":"watermarks","topic":"t","partitions":[{"partition":0}]}`, `needs the field "end"`},
		{header + at + `"kind":"source","state":"asleep"}`, "write loading, live or blind"},
		{header + at + `"kind":"group_deleted","group":"caf` + "\xe9\"}", "in.jsonl:2: the line is not UTF-8"},
		{header + strings.Repeat("x", maxLine+1), "in.jsonl:2: the line is longer than 16 MiB"},
	} {
		if _, err := read([]byte(test[0])); !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.120q:\n got %v\nwant %s", test[0], err, test[1])
		}
	}
}

func FuzzRecording(f *testing.F) {
	f.Add(write(f, false, everyKind...))
	f.Add(write(f, true, everyKind...))
	f.Fuzz(func(t *testing.T, data []byte) {
		steps, err := read(data)
		last := offsets.EarliestTime.Add(-1)
		for _, step := range steps {
			if !step.At.After(last) || len(step.Events) == 0 {
				t.Fatalf("step %v with %d events follows %v", step.At, len(step.Events), last)
			}
			last = step.At
		}
		if !errors.Is(err, io.EOF) && !strings.HasPrefix(err.Error(), "in.jsonl:") {
			t.Errorf("the error does not name the place: %v", err)
		}
	})
}

func TestAHeaderSaysWhereItsClusterIs(t *testing.T) {
	const line = `{"lagwatch_recording":1,"cluster":"prod","brokers":"a:1,b:2","tls":true}` + "\n"
	r, err := NewReader("in.jsonl", strings.NewReader(line))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	w, err := NewWriter(&out, r.Header(), false)
	if err != nil || w.Close() != nil || out.String() != line || r.Header().Brokers != "a:1,b:2" {
		t.Errorf("%v: %s", err, &out)
	}
}
