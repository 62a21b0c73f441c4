package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
)

// Salvage gives the entries of a damaged state file that are whole, and current. It does not let bbolt see the file.
//
// A free page can hold an entry that has since been replaced or deleted. So it first finds the pages in use: those that
// are in the tree, and not in the list of free pages. Either can be wrong and still look whole, so both must agree on a page.
// If one is seen to be damaged it goes by the other, and if both are, it gives nothing.
func Salvage(path string) Changes {
	data, _ := os.ReadFile(path) // what cannot be read has no pages
	size := os.Getpagesize()     // as bbolt's have
	isInUse := pagesInUse(data, size)
	data = data[:min(len(data), len(isInUse)*size)]
	for id, page := range slices.Collect(slices.Chunk(data, size)) {
		if !isInUse[id] {
			clear(page)
		}
	}
	return carve(data)
}

// pagesInUse gives nil if it cannot tell. With one meta page damaged it goes by the other, which is at most one write older.
func pagesInUse(data []byte, size int) []bool {
	c := &pageChecker{file: bytes.NewReader(data), pageSize: uint64(size)}
	meta, _ := c.newestMeta()
	if meta == nil || meta.pageCount() > uint64(2*len(data)/size) {
		return nil
	}

	c.used = make([]bool, meta.pageCount())
	free, err := c.checkFreelist(meta.freelist())
	isListWhole := err == nil && slices.IsSorted(free) // as bbolt writes it
	clear(c.used)
	isTreeWhole := c.checkTree(meta.root(), nil, true) == nil

	switch {
	case !isTreeWhole && !isListWhole:
		return nil
	case !isListWhole:
		return c.used
	case !isTreeWhole:
		c.used = slices.Repeat([]bool{true}, len(c.used))
	}
	for _, id := range free {
		c.used[id] = false
	}
	return c.used
}

// carve finds entries by their own form, whatever is wrong with the pages around them. Each follows the hash of its key.
func carve(data []byte) Changes {
	const before = sha256.Size + 8 // the hash, the checksum and the key's length
	var starts []int
	for at := before; at < len(data); at++ {
		if data[at] != '[' {
			continue
		}
		length := int(binary.BigEndian.Uint32(data[at-4:]))
		if length <= min(len(data)-at, longestKey) && sha256.Sum256(data[at:at+length]) == [sha256.Size]byte(data[at-before:]) {
			starts = append(starts, at-before)
		}
	}

	found := Changes{}
	for i, start := range starts {
		end := len(data)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		hashed, rest := data[start:start+sha256.Size], data[start+sha256.Size:max(end, start+before)]
		if key, value, err := decodeEntry(hashed, upToChecksum(rest)); err == nil {
			found[key] = value
		}
	}
	return found
}

// longestKey allows for a group's name of 32 kB with every byte escaped.
const longestKey = 256 << 10

// upToChecksum cuts off what follows an entry, which ends where its checksum comes out right. It gives nil if that never does.
func upToChecksum(entry []byte) []byte {
	keyEnd := 8 + int(binary.BigEndian.Uint32(entry[4:]))
	if keyEnd > len(entry) {
		return nil
	}
	sum := crc32.ChecksumIEEE(entry[4 : keyEnd-1])
	for end := keyEnd - 1; end < len(entry); end++ {
		sum = crc32.Update(sum, crc32.IEEETable, entry[end:end+1])
		if sum == binary.BigEndian.Uint32(entry) {
			return entry[:end+1]
		}
	}
	return nil
}
