package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// bbolt trusts its pages. A damaged one can make it crash, loop for ever, skip entries, or go back to an older
// transaction without a word, and its own check does the same. So the pages are checked here before bbolt follows them.

// These describe bbolt's layout. Sizes are in bytes.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	metaSize         = 64

	branchPage   = 0x01
	leafPage     = 0x02
	metaPage     = 0x04
	freelistPage = 0x10

	bucketElement = 0x01
	longFreelist  = 0xFFFF // in place of a count, which then follows the header
)

var native = binary.NativeEndian

// A page is a header, and then a list of elements or page ids.
type page []byte

func (p page) id() uint64       { return native.Uint64(p) }
func (p page) kind() uint16     { return native.Uint16(p[8:]) }
func (p page) count() int       { return int(native.Uint16(p[10:])) }
func (p page) overflow() uint64 { return uint64(native.Uint32(p[12:])) }

// A meta page says where one transaction's pages are.
func (p page) root() uint64        { return native.Uint64(p[pageHeaderSize+16:]) }
func (p page) freelist() uint64    { return native.Uint64(p[pageHeaderSize+32:]) }
func (p page) pageCount() uint64   { return native.Uint64(p[pageHeaderSize+40:]) }
func (p page) transaction() uint64 { return native.Uint64(p[pageHeaderSize+48:]) }

// An element is a key with its value or, in a branch, with the page that starts with that key.
type element struct {
	key, value []byte
	child      uint64
	flags      uint32
}

// A pageChecker makes sure that every page of a file is either free or in the tree, and is so only once.
type pageChecker struct {
	file     io.ReaderAt
	pageSize uint64
	used     []bool // by page id
}

func checkPages(file *os.File, pageSize int) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	c := &pageChecker{file: file, pageSize: uint64(pageSize)}
	meta, err := c.newestMeta()
	if err != nil {
		return err
	}
	if meta.pageCount() > uint64(info.Size())/c.pageSize {
		return errors.New("it is cut short")
	}

	c.used = make([]bool, meta.pageCount())
	_, err = c.checkFreelist(meta.freelist())
	if err := errors.Join(err, c.use(0), c.use(1)); err != nil {
		return err
	}
	if err := c.checkTree(meta.root(), nil, true); err != nil {
		return err
	}
	for id, used := range c.used {
		if !used {
			return fmt.Errorf("nothing leads to page %d", id)
		}
	}
	return nil
}

func badPage(id uint64) error { return fmt.Errorf("page %d is not as it was written", id) }

// newestMeta fails unless both meta pages are whole, since a damaged one cannot show that it was the older.
// It still gives the one that is whole, if there is one.
func (c *pageChecker) newestMeta() (newest page, failed error) {
	for id := range uint64(2) {
		p := make(page, pageHeaderSize+metaSize)
		_, err := c.file.ReadAt(p, int64(id*c.pageSize))
		fields, checksum := p[pageHeaderSize:len(p)-8], native.Uint64(p[len(p)-8:])
		hash := fnv.New64a()
		hash.Write(fields)
		switch {
		case err != nil:
			failed = err
		case p.id() != id || p.kind() != metaPage || hash.Sum64() != checksum:
			failed = badPage(id)
		case newest == nil || p.transaction() >= newest.transaction():
			newest = p
		}
	}
	return newest, failed
}

func (c *pageChecker) use(id uint64) error {
	if id >= uint64(len(c.used)) || c.used[id] {
		return fmt.Errorf("page %d is missing, or is used twice", id)
	}
	c.used[id] = true
	return nil
}

// read gives a page with those that it overflows into.
func (c *pageChecker) read(id uint64) (page, error) {
	if err := c.use(id); err != nil {
		return nil, err
	}
	header := make(page, pageHeaderSize)
	if _, err := c.file.ReadAt(header, int64(id*c.pageSize)); err != nil {
		return nil, err
	}
	if header.id() != id {
		return nil, badPage(id)
	}
	for i := range header.overflow() {
		if err := c.use(id + 1 + i); err != nil {
			return nil, err
		}
	}
	p := make(page, (1+header.overflow())*c.pageSize)
	_, err := c.file.ReadAt(p, int64(id*c.pageSize))
	return p, err
}

// checkFreelist gives the ids of the free pages.
func (c *pageChecker) checkFreelist(id uint64) (free []uint64, err error) {
	p, err := c.read(id)
	if err != nil {
		return nil, err
	}
	ids, count := p[pageHeaderSize:], uint64(p.count())
	if count == longFreelist {
		ids, count = ids[8:], native.Uint64(ids)
	}
	if p.kind() != freelistPage || count > uint64(len(ids)/8) {
		return nil, badPage(id)
	}
	for i := range count {
		free = append(free, native.Uint64(ids[8*i:]))
		if err := c.use(free[i]); err != nil {
			return nil, err
		}
	}
	return free, nil
}

// checkTree checks a page and all below it. firstKey is the key by which its parent finds it, or nil for a root.
// The file's own tree holds only buckets, and theirs hold none.
func (c *pageChecker) checkTree(id uint64, firstKey []byte, holdsBuckets bool) error {
	p, err := c.read(id)
	if err != nil {
		return err
	}
	elements, whole := p.elements()
	isFound := firstKey == nil || (len(elements) > 0 && bytes.Equal(elements[0].key, firstKey))
	if !whole || !isFound {
		return badPage(id)
	}

	for _, e := range elements {
		switch {
		case p.kind() == branchPage:
			err = c.checkTree(e.child, e.key, holdsBuckets)
		case holdsBuckets && e.flags == bucketElement:
			err = c.checkBucket(id, e.value)
		case holdsBuckets || e.flags != 0:
			err = badPage(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkBucket takes a bucket's value in some page. That names its root page or, if the bucket is small, holds it.
func (c *pageChecker) checkBucket(parent uint64, value []byte) error {
	if len(value) == bucketHeaderSize {
		return c.checkTree(native.Uint64(value), nil, false)
	}
	if len(value) < bucketHeaderSize+pageHeaderSize || native.Uint64(value) != 0 {
		return badPage(parent)
	}

	inline := page(value[bucketHeaderSize:])
	elements, whole := inline.elements()
	size := pageHeaderSize
	for _, e := range elements {
		size += elementSize + len(e.key) + len(e.value)
		whole = whole && e.flags == 0
	}
	if !whole || inline.kind() != leafPage || size != len(inline) {
		return badPage(parent)
	}
	return nil
}

// elements reports false unless the keys and values follow the list of elements with no gap, as bbolt writes them.
// That is what shows a count to be wrong.
func (p page) elements() (elements []element, whole bool) {
	next := pageHeaderSize + p.count()*elementSize // where the next key must start
	if next > len(p) || (p.kind() != leafPage && p.kind() != branchPage) {
		return nil, false
	}
	if p.count() == 0 {
		return nil, p.kind() == leafPage && len(bytes.Trim(p[next:], "\x00")) == 0
	}

	for i := range p.count() {
		at := pageHeaderSize + i*elementSize
		field := func(n int) int { return int(native.Uint32(p[at+4*n:])) }
		var e element
		keyAt, keySize, valueSize := at+field(1), field(2), field(3)
		if p.kind() == branchPage {
			keyAt, keySize, valueSize = at+field(0), field(1), 0
			e.child = native.Uint64(p[at+8:])
		} else {
			e.flags = uint32(field(0))
		}
		if keyAt != next || keySize <= 0 || valueSize < 0 || keySize > len(p)-next || valueSize > len(p)-next-keySize {
			return nil, false
		}
		e.key = p[next : next+keySize]
		e.value = p[next+keySize:][:valueSize]
		next += keySize + valueSize
		elements = append(elements, e)
	}
	return elements, true
}
