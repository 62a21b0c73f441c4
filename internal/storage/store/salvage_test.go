package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOneFlippedBitCostsAtMostOneEntryAndBringsNoneBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path, size := filepath.Join(t.TempDir(), fileName), os.Getpagesize()
	for _, keys := range []int{4, 60} {
		whole, state := usedFile(t, random, keys)
		pages := len(bytes.TrimRight(whole, "\x00"))/size + 1
		for range 300 {
			data := slices.Clone(whole[:pages*size])
			at := (2+random.IntN(pages-2))*size + random.IntN([]int{32, size}[random.IntN(2)]) // past the meta pages
			data[at] ^= 1 << random.IntN(8)
			must(t, os.WriteFile(path, data, 0o600))

			found := Salvage(path)
			for key, value := range found {
				if want, isStored := state[key]; !isStored || !bytes.Equal(value, want) {
					t.Fatalf("a flip in byte %d brought back an old %v", at, key)
				}
			}
			if len(found) < len(state)-1 {
				t.Fatalf("a flip in byte %d left %d of %d entries", at, len(found), len(state))
			}
		}
	}
}

func TestADamagedMetaPageCostsAtMostTheLastWrite(t *testing.T) {
	dir := t.TempDir()
	disk, _, err := OpenFile(dir)
	must(t, err)
	must(t, disk.Write(Changes{{Name: "first"}: []byte("1")}))
	must(t, disk.Write(Changes{{Name: "last"}: []byte("2")}))
	must(t, disk.Close())
	path := filepath.Join(dir, fileName)
	whole, err := os.ReadFile(path)
	must(t, err)
	for page := range 2 {
		data := slices.Clone(whole)
		data[page*os.Getpagesize()+40] ^= 1
		must(t, os.WriteFile(path, data, 0o600))
		if found := Salvage(path); found[Key{Name: "first"}] == nil {
			t.Errorf("with page %d damaged: %v", page, found)
		}
	}
}

func TestAFileThatIsDeletedWhileItIsOpenIsPutBack(t *testing.T) {
	for _, writesAgain := range []bool{false, true} {
		dir := filepath.Join(t.TempDir(), "data")
		disk, _, err := OpenFile(dir)
		must(t, err)
		must(t, disk.Write(Changes{{Name: "before"}: []byte("1")}))
		must(t, os.RemoveAll(dir))
		if writesAgain {
			must(t, disk.Write(Changes{{Name: "after"}: []byte("2")}))
		}
		must(t, disk.Close())
		state, _, err := Peek(dir)
		if err != nil || state[Key{Name: "before"}] == nil || (state[Key{Name: "after"}] != nil) != writesAgain {
			t.Errorf("%v, %v", state, err)
		}
	}
}
