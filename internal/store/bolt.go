package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format 1: the bucket meta has the key format, and the bucket state has the rest. There each
// entry is under the SHA-256 of its key, since a group's id can be longer than bbolt allows. It
// holds a CRC-32 of what follows, the key's length, the key and the value.
const (
	format   = 1
	fileName = "state.db"
)

var metaBucket, stateBucket, formatKey = []byte("meta"), []byte("state"), []byte("format")

// ErrCannotCreate marks a failure with no state behind it that could be lost.
var ErrCannotCreate = errors.New("cannot create the state file")

type boltDisk struct{ *bolt.DB }

// OpenFile opens the state in a folder, and gives all that it holds. A file that is locked,
// corrupt or newer is refused, and left as it is.
func OpenFile(dir string) (Disk, Changes, error) {
	path := filepath.Join(dir, fileName)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) || !isDir(dir) {
		if err := create(dir, path); err != nil {
			return nil, nil, fmt.Errorf("%w in %s: %w", ErrCannotCreate, dir, err)
		}
	}
	state, err := read(path)
	var db *bolt.DB
	if err == nil {
		db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType})
	}
	var newer newerFormat
	switch {
	case err == nil:
		return boltDisk{db}, state, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, nil, fmt.Errorf("%s is locked by another lagwatch; stop that one, or give this one its own --data-dir", path)
	case errors.Is(err, fs.ErrPermission):
		return nil, nil, fmt.Errorf("%w; run lagwatch as the user who owns it", err)
	case errors.As(err, &newer):
		return nil, nil, fmt.Errorf("%s has format %d, from a newer lagwatch, and this one reads up to %d; upgrade, or use another --data-dir", path, int(newer), format)
	default:
		return nil, nil, fmt.Errorf("%s is corrupt (%w), and has been left as it is; restore it, or move it away to start afresh, which announces open incidents again", path, err)
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// create builds the file aside, so that a crash or a full disk leaves no half of one.
func create(dir, path string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	aside := fmt.Sprint(path, ".new", os.Getpid())
	defer os.RemoveAll(aside)
	db, err := bolt.Open(aside, 0o600, nil)
	if err != nil {
		return err
	}
	err = errors.Join(db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists(metaBucket)
		if err == nil {
			_, err = tx.CreateBucketIfNotExists(stateBucket)
		}
		if err != nil {
			return err
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(format)))
	}), db.Close())
	if info, _ := os.Stat(path); err != nil || (info != nil && info.Size() > 0) { // another process may have been quicker
		return err
	}
	return os.Rename(aside, path)
}

type newerFormat int

func (newerFormat) Error() string { return "a newer format" }

// read cannot write. bbolt panics, or faults, on a page that is damaged or missing.
func read(path string) (state Changes, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("a page is damaged or missing")
		}
	}()
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Second, PreLoadFreelist: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	state = Changes{}
	err = db.View(func(tx *bolt.Tx) error {
		var version int
		if meta := tx.Bucket(metaBucket); meta != nil {
			version, _ = strconv.Atoi(string(meta.Get(formatKey))) // 0 is no format
		}
		if version > format {
			return newerFormat(version)
		} else if version < 1 || tx.Bucket(stateBucket) == nil {
			return errors.New("it is not lagwatch's")
		}
		return tx.Bucket(stateBucket).ForEach(func(_, entry []byte) error {
			if len(entry) < 8 || crc32.ChecksumIEEE(entry[4:]) != binary.BigEndian.Uint32(entry) {
				return errors.New("an entry fails its checksum")
			}
			end := 8 + binary.BigEndian.Uint32(entry[4:])
			var key Key
			err := key.UnmarshalText(entry[8:end])
			state[key] = append([]byte{}, entry[end:]...)
			return err
		})
	})
	return state, err
}

func (d boltDisk) Write(changes Changes) error {
	err := d.Update(func(tx *bolt.Tx) (err error) {
		bucket := tx.Bucket(stateBucket)
		for k, value := range changes {
			key, _ := k.MarshalText() // strings cannot fail
			hashed := sha256.Sum256(key)
			if value == nil {
				err = bucket.Delete(hashed[:])
			} else {
				entry := append(append(binary.BigEndian.AppendUint32(make([]byte, 4), uint32(len(key))), key...), value...)
				binary.BigEndian.PutUint32(entry, crc32.ChecksumIEEE(entry[4:]))
				err = bucket.Put(hashed[:], entry)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w; free space on the data folder's disk", err)
	}
	return nil
}
