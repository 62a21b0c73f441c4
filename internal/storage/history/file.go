package history

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"regexp"
	"slices"

	"lagwatch/engine/series"
)

// A file is the line in magic, and then records that are only ever appended. Numbers are little-endian.
//
//	record  kind u32, number u32, length u32, checksum u32 of those three, and then length bytes
//	names   number is the place of its first name. It holds names, each after its length as a u32, and then a checksum
//	frame   number is its slot, counted from 1970. It holds chunks of up to 64 cells, each chunk followed by a checksum
//	cell    four series.Codes, for the group at that place: lag, behind, produce rate and consume rate
//
// So one group's cell is read without the others', and a damaged chunk costs 64 groups one point.
// Each record of names is written twice, since all the day's cells would be lost with it.
const (
	magic = "lagwatch history 1\n"

	namesRecord = 1
	frameRecord = 2

	headerSize   = 16
	checksumSize = 4
	cellSize     = 8
	chunkCells   = 64
	chunkSize    = chunkCells*cellSize + checksumSize

	maxNames = 1_000_000 // in one day; further groups get no history until the next
)

var littleEndian = binary.LittleEndian

// A cell is one group at one time. Its zero value is unknown.
type cell [4]series.Code

// An extent is where a record's content lies in its file.
type extent struct{ offset, length int64 }

type frame struct {
	slot int64
	extent
}

// A dayFile is an open file, with the places of its frames.
type dayFile struct {
	*os.File
	frames []frame
	end    int64 // of its last whole record

	isDamaged bool // some of it fails its checksum. A last record that a crash has cut off does not count

	// Only a file that is written to has these.
	places map[string]int
	names  int // how many places are taken, even by names that were damaged
}

// scan finds the records, and passes over what is damaged.
// It calls onName with each name and its place. The bytes are valid only during that call.
func (f *dayFile) scan(onName func(name []byte, place int)) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	start := make([]byte, len(magic))
	n, err := f.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case n < len(magic): // it is new
		return nil
	case string(start) != magic && otherFormat.Match(start):
		return fmt.Errorf("%s is from a newer lagwatch, or damaged; upgrade, or delete it", f.Name())
	}
	f.isDamaged = string(start) != magic

	f.end = int64(len(magic))
	for {
		header, at, err := f.nextHeader(info.Size())
		if header == nil {
			return err
		}
		kind, number := littleEndian.Uint32(header[0:]), int64(littleEndian.Uint32(header[4:]))
		content := extent{offset: at + headerSize, length: int64(littleEndian.Uint32(header[8:]))}
		if content.offset+content.length > info.Size() {
			return nil
		}
		switch kind {
		case namesRecord:
			f.scanNames(content, int(number), onName)
		case frameRecord:
			f.frames = append(f.frames, frame{slot: number, extent: content})
		}
		f.end = content.offset + content.length
	}
}

var otherFormat = regexp.MustCompile(`^lagwatch history [2-9]\n`)

// nextHeader finds the first whole header after the last record. It gives nil if there is none.
func (f *dayFile) nextHeader(size int64) (header []byte, at int64, err error) {
	window := int64(headerSize) // nearly always it is right there
	for at = f.end; at+headerSize <= size; window = 1 << 20 {
		data := make([]byte, min(window, size-at))
		if _, err := f.ReadAt(data, at); err != nil {
			return nil, 0, err
		}
		for ; len(data) >= headerSize; data = data[1:] {
			kind := littleEndian.Uint32(data)
			if (kind == namesRecord || kind == frameRecord || at == f.end) && verified(data[:headerSize]) != nil {
				return data[:headerSize], at, nil
			}
			f.isDamaged = true
			at++
		}
	}
	return nil, 0, nil
}

// isInPlace is false once the file has been deleted or replaced, after which all that is written to it would be lost.
func (f *dayFile) isInPlace() bool {
	own, _ := f.Stat() // SameFile is false of one that is missing
	named, _ := os.Stat(f.Name())
	return os.SameFile(own, named)
}

func (f *dayFile) scanNames(content extent, place int, onName func([]byte, int)) {
	names := f.check(f.read(content))
	for ; len(names) >= 4 && place < maxNames; place++ {
		length := min(int(littleEndian.Uint32(names)), len(names)-4)
		onName(names[4:4+length], place)
		names = names[4+length:]
	}
}

// read gives nil for what cannot be read, which then counts as damaged.
func (f *dayFile) read(e extent) []byte {
	data := make([]byte, e.length)
	if _, err := f.ReadAt(data, e.offset); err != nil {
		return nil
	}
	return data
}

// verified gives some bytes without the checksum at their end, or nil if that is wrong.
func verified(data []byte) []byte {
	body := len(data) - checksumSize
	if body < 0 || crc32.ChecksumIEEE(data[:body]) != littleEndian.Uint32(data[body:]) {
		return nil
	}
	return data[:body]
}

// check is verified for a part of the file.
func (f *dayFile) check(data []byte) []byte {
	body := verified(data)
	f.isDamaged = f.isDamaged || body == nil
	return body
}

// seal appends the checksum of all that follows some index.
func seal(data []byte, from int) []byte {
	return littleEndian.AppendUint32(data, crc32.ChecksumIEEE(data[from:]))
}

func cellAt(cells []byte) (c cell) {
	for i := range c {
		c[i] = series.Code(littleEndian.Uint16(cells[2*i:]))
	}
	return c
}

// cell reads one group's part of a frame.
func (f *dayFile) cell(fr frame, place int) cell {
	from := int64(place/chunkCells) * chunkSize
	if from >= fr.length {
		return cell{}
	}
	cells := f.check(f.read(extent{fr.offset + from, min(chunkSize, fr.length-from)}))
	if at := place % chunkCells * cellSize; at+cellSize <= len(cells) {
		return cellAt(cells[at:])
	}
	return cell{}
}

// eachCell reads a whole frame.
func (f *dayFile) eachCell(fr frame, use func(place int, c cell)) {
	data := f.read(fr.extent)
	for chunk := 0; chunk*chunkSize < len(data); chunk++ {
		cells := verified(data[chunk*chunkSize : min(len(data), (chunk+1)*chunkSize)])
		for i := range len(cells) / cellSize {
			use(chunk*chunkCells+i, cellAt(cells[i*cellSize:]))
		}
	}
}

// openToAppend creates the file if need be, and cuts off what follows its last whole record.
func openToAppend(path string) (*dayFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	f := &dayFile{File: file, places: map[string]int{}}
	err = f.scan(func(name []byte, place int) {
		f.places[string(name)] = place
		f.names = max(f.names, place+1)
	})
	for _, fr := range f.frames { // a place whose name was damaged must not go to another group
		chunks := (fr.length + chunkSize - 1) / chunkSize
		f.names = max(f.names, int((fr.length-chunks*checksumSize)/cellSize))
	}
	if err == nil {
		err = file.Truncate(f.end)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

// A namedCell is one group's part of a frame that is to be written.
type namedCell struct {
	group string
	cell
}

// append writes a frame, after the names that are new in it. If it fails, the file must be opened again.
func (f *dayFile) append(slot int64, groups []namedCell) error {
	var out, newNames []byte
	if f.end == 0 {
		out = append(out, magic...)
	}
	firstNew := f.names
	for _, g := range groups {
		if _, known := f.places[g.group]; !known && f.names < maxNames {
			f.places[g.group] = f.names
			f.names++
			newNames = append(littleEndian.AppendUint32(newNames, uint32(len(g.group))), g.group...)
		}
	}
	if newNames != nil {
		record := appendRecord(nil, namesRecord, int64(firstNew), seal(newNames, 0))
		out = slices.Concat(out, record, record)
	}

	cells := make([]cell, f.names)
	for _, g := range groups {
		if place, known := f.places[g.group]; known {
			cells[place] = g.cell
		}
	}
	content := encodeCells(cells)
	out = appendRecord(out, frameRecord, slot, content)
	if _, err := f.WriteAt(out, f.end); err != nil {
		return err
	}
	f.end += int64(len(out))
	f.frames = append(f.frames, frame{slot: slot, extent: extent{offset: f.end - int64(len(content)), length: int64(len(content))}})
	return nil
}

func encodeCells(cells []cell) []byte {
	content := make([]byte, 0, (len(cells)/chunkCells+1)*chunkSize)
	for chunk := range slices.Chunk(cells, chunkCells) {
		start := len(content)
		for _, c := range chunk {
			for _, code := range c {
				content = littleEndian.AppendUint16(content, uint16(code))
			}
		}
		content = seal(content, start)
	}
	return content
}

func appendRecord(out []byte, kind uint32, number int64, content []byte) []byte {
	start := len(out)
	for _, field := range []uint32{kind, uint32(number), uint32(len(content))} {
		out = littleEndian.AppendUint32(out, field)
	}
	return append(seal(out, start), content...)
}
