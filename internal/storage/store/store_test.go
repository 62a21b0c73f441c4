package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func filled(t *testing.T) (dir string, state Changes) {
	dir = filepath.Join(t.TempDir(), "new")
	state = Changes{{Group: strings.Repeat("long", 10_000)}: []byte("key"), {Name: "empty"}: {}}
	for i := range 500 {
		state[Key{Name: fmt.Sprint(i)}] = bytes.Repeat([]byte("value"), 20)
	}
	disk, _, err := OpenFile(dir)
	must(t, err)
	s := New(disk, slog.New(slog.DiscardHandler))
	s.Write(Changes{{Name: "gone"}: []byte("soon")}, nil)
	s.Flush()
	s.Write(state, nil)
	s.Write(Changes{{Name: "gone"}: nil}, nil)
	must(t, s.Close())
	return dir, state
}

func TestWhatWasWrittenIsReadBack(t *testing.T) {
	dir, want := filled(t)
	disk, got, err := OpenFile(dir)
	must(t, err)
	defer disk.Close()
	if !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("%d entries, want %d", len(got), len(want))
	}
	if _, _, err := OpenFile(dir); err == nil || !strings.Contains(err.Error(), "locked by another lagwatch") {
		t.Errorf("a second open: %v", err)
	}
}

func TestABadStoreIsRefusedAndLeftAsItIs(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(path string, data []byte) []byte
		want  string
	}{
		"not a store": {func(string, []byte) []byte { return []byte("hello") }, "is corrupt"},
		"cut short":   {func(_ string, data []byte) []byte { return data[:5*4096] }, "is corrupt"},
		"wiped pages": {func(_ string, data []byte) []byte {
			clear(data[2*os.Getpagesize():])
			return data
		}, "is corrupt"},
		"a flipped bit": {func(_ string, data []byte) []byte {
			return bytes.ReplaceAll(data, []byte("valuevalue"), []byte("valuevaluE"))
		}, "checksum"},
		"newer": {func(path string, _ []byte) []byte {
			db, err := bolt.Open(path, 0, nil)
			must(t, err)
			must(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) }))
			must(t, db.Close())
			data, _ := os.ReadFile(path)
			return data
		}, "has format 2, from a newer lagwatch"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := filled(t)
			path := filepath.Join(dir, fileName)
			data, err := os.ReadFile(path)
			must(t, err)
			data = test.spoil(path, data)
			must(t, os.WriteFile(path, data, 0o600))
			_, _, err = OpenFile(dir)
			if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), test.want) || !bytes.Equal(after, data) {
				t.Errorf("%v; unchanged: %v", err, bytes.Equal(after, data))
			}
		})
	}
}

type hungDisk struct {
	Missing
	release chan struct{}
}

func (d hungDisk) Write(Changes) error {
	<-d.release
	return nil
}

func TestADiskThatHangsDelaysAPageOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := hungDisk{release: make(chan struct{})}
		s := New(disk, slog.New(slog.DiscardHandler))
		for range 3 {
			began := time.Now()
			s.Write(Changes{{Name: "a"}: {}}, nil)
			s.Flush()
			if time.Since(began) > maxDiskWait {
				t.Errorf("it waited %v", time.Since(began))
			}
		}
		if !errors.Is(s.Err(), errHangs) {
			t.Errorf("while it hangs, the error is %v", s.Err())
		}
		close(disk.release)
		s.Settle()
		must(t, s.Err())
		must(t, s.Close())
	})
}
