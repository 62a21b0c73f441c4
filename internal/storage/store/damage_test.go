package store

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var damages = flag.Uint64("damages", 1000, "random damages to a state file")

// usedFile gives the bytes of a file that has had entries written, replaced and deleted, and what it holds.
func usedFile(t *testing.T, random *rand.Rand, keys int) (data []byte, state Changes) {
	dir := t.TempDir()
	disk, state, err := OpenFile(dir)
	must(t, err)
	for range 8 {
		changes := Changes{}
		for range keys {
			size := []int{0, 10, 100, 600, 6000}[random.IntN(5)] / (1 + 20/keys)
			changes[Key{Name: fmt.Sprint(random.IntN(keys))}] = bytes.Repeat([]byte{byte(random.Int())}, size)
			changes[Key{Name: fmt.Sprint(random.IntN(keys))}] = nil
		}
		must(t, disk.Write(changes))
		maps.Copy(state, changes)
	}
	must(t, disk.Close())
	maps.DeleteFunc(state, func(_ Key, value []byte) bool { return value == nil })
	data, err = os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	return data, state
}

// damage aims mostly at the starts of pages, where one bit does the most harm.
func damage(random *rand.Rand, data []byte) []byte {
	pageSize := os.Getpagesize()
	pages := len(bytes.TrimRight(data, "\x00"))/pageSize + 1
	somePage := func() []byte { return data[random.IntN(pages)*pageSize:][:pageSize] }
	switch random.IntN(10) {
	case 0:
		return data[:random.IntN(pages*pageSize)/pageSize*pageSize+random.IntN(2)*100]
	case 1:
		clear(somePage())
	case 2:
		copy(somePage(), somePage())
	case 3:
		burst := somePage()[random.IntN(pageSize):]
		for i := range burst[:min(len(burst), 512)] {
			burst[i] = byte(random.Int())
		}
	case 4:
		somePage()[random.IntN(pageSize)] ^= 1 << random.IntN(8)
	case 5, 6:
		somePage()[random.IntN(pageHeaderSize)] ^= 1 << random.IntN(8)
	default:
		somePage()[random.IntN(200)] = byte(random.IntN(4) * random.IntN(85))
	}
	return data
}

func TestADamagedFileIsEitherWholeOrSetAside(t *testing.T) {
	var original []byte
	var want Changes
	dir, noticed := t.TempDir(), 0
	path := filepath.Join(dir, fileName)
	for seed := range *damages {
		random := rand.New(rand.NewPCG(seed, 1))
		isNewFile := seed%50 == 0
		if isNewFile {
			original, want = usedFile(t, random, []int{2, 10, 60, 300}[seed/50%4])
		}
		data := slices.Clone(original)
		if !isNewFile {
			data = damage(random, data)
		}
		must(t, os.WriteFile(path, data, 0o600))

		disk, got, err := OpenFile(dir)
		if errors.Is(err, ErrDamaged) && !isNewFile {
			noticed++
			expectSetAside(t, dir, data)
			continue
		}
		if err != nil || !maps.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("seed %d: %d entries of %d, and the error %v", seed, len(got), len(want), err)
		}

		// A damage that harms only later writes must not pass either.
		for key := range got {
			got[key] = nil
		}
		must(t, errors.Join(disk.Write(got), disk.Close()))
		left := Changes{}
		if err := read(path, left); err != nil || len(left) > 0 {
			t.Fatalf("seed %d: after deleting all, %d entries are left, with the error %v", seed, len(left), err)
		}
	}
	t.Logf("%d of %d damages touched what the file holds", noticed, *damages)
}

func expectSetAside(t *testing.T, dir string, data []byte) {
	t.Helper()
	aside, err := SetAside(dir, time.Now())
	must(t, err)
	if kept, _ := os.ReadFile(aside); !bytes.Equal(kept, data) {
		t.Fatal("the file was changed")
	}
	must(t, os.Remove(aside))
}

func TestAFileThatCannotBeCreatedIsTriedAgain(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "mount")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	dir, changes := filepath.Join(obstacle, "state"), Changes{{Name: "a"}: []byte("b")}
	disk, _, err := OpenFile(dir)
	if !errors.Is(err, ErrUnwritable) || disk.Write(changes) == nil {
		t.Fatal(err)
	}
	must(t, os.Remove(obstacle))
	must(t, errors.Join(disk.Write(changes), disk.Close()))
	got := Changes{}
	must(t, read(filepath.Join(dir, fileName), got))
	if !maps.EqualFunc(got, changes, bytes.Equal) {
		t.Errorf("it holds %q", got)
	}
}
