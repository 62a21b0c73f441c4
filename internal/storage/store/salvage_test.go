package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// expectSalvage flips one bit of a file. That must bring no old entry back, and may cost one entry.
// If the bit turns the number of one page into that of another, the file may no longer show which of them is current,
// so that may cost their entries.
func expectSalvage(t *testing.T, path string, whole []byte, state Changes, at, bit int) {
	t.Helper()
	data, size := slices.Clone(whole), os.Getpagesize()
	data[at] ^= 1 << bit
	must(t, os.WriteFile(path, data, 0o600))

	found := Salvage(path)
	for key, value := range found {
		if want, isStored := state[key]; !isStored || !bytes.Equal(value, want) {
			t.Fatalf("a flip in byte %d of page %d brought back an old %v", at%size, at/size, key)
		}
	}
	isPageNumber := func(file []byte) bool {
		return at%size >= pageHeaderSize && at+8 <= len(file) && native.Uint64(file[at:]) >= 2 && native.Uint64(file[at:]) < uint64(len(file)/size)
	}
	swapsPages := isPageNumber(whole) && isPageNumber(data)
	if len(found) < len(state)-1 && !swapsPages {
		t.Fatalf("a flip in byte %d of page %d left %d of %d entries", at%size, at/size, len(found), len(state))
	}
}

// usedPages is usedFile without the blank pages at its end.
func usedPages(t *testing.T, random *rand.Rand, keys int) (data []byte, pages int, state Changes) {
	data, state = usedFile(t, random, keys)
	pages = len(bytes.TrimRight(data, "\x00"))/os.Getpagesize() + 1
	return data[:pages*os.Getpagesize()], pages, state
}

func TestOneFlippedBitCostsAtMostOneEntryAndBringsNoneBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path, size := filepath.Join(t.TempDir(), fileName), os.Getpagesize()
	for _, keys := range []int{4, 60} {
		whole, pages, state := usedPages(t, random, keys)
		for range 300 {
			at := (2+random.IntN(pages-2))*size + random.IntN([]int{32, size}[random.IntN(2)]) // past the meta pages
			expectSalvage(t, path, whole, state, at, random.IntN(8))
		}
	}
}

func TestAFreePageThatTheTreeComesToClaimBringsNothingBack(t *testing.T) {
	const overflow, firstFreePage, firstChild, secondChild = 12, 16, 24, 40 // where their low bytes are in a page
	random := rand.New(rand.NewPCG(3, 4))
	path := filepath.Join(t.TempDir(), fileName)
	for _, keys := range []int{6, 10, 20, 30} {
		whole, pages, state := usedPages(t, random, keys)
		for id := 2; id < pages; id++ {
			for _, field := range []int{overflow, firstFreePage, firstChild, secondChild} {
				for bit := range 4 {
					expectSalvage(t, path, whole, state, id*os.Getpagesize()+field, bit)
				}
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
