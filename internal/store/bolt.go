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

// In format 1, the file has two buckets. The bucket "meta" holds the format's number under the key "format".
// The bucket "state" holds the entries. Each is stored under the SHA-256 of its [Key], since a group id can be
// longer than bbolt allows a key to be. An entry consists of:
//
//	4 bytes  the CRC-32 of all that follows, big-endian
//	4 bytes  the length of the key, big-endian
//	the key
//	the value
const (
	format   = 1
	fileName = "state.db"
)

var (
	metaBucket  = []byte("meta")
	stateBucket = []byte("state")
	formatKey   = []byte("format")
)

// ErrCannotCreate means that there is no state file and none can be created. No saved state is at risk, so the
// caller can carry on without the file.
var ErrCannotCreate = errors.New("cannot create the state file")

type boltDisk struct{ *bolt.DB }

// OpenFile opens or creates the state file in a folder, and returns everything in it. If the file is locked,
// corrupt or in a newer format, OpenFile fails and leaves it unchanged.
func OpenFile(dir string) (Disk, Changes, error) {
	path := filepath.Join(dir, fileName)
	if isMissingOrEmpty(path) || !isDir(dir) {
		if err := create(dir, path); err != nil {
			return nil, nil, fmt.Errorf("%w in %s: %w", ErrCannotCreate, dir, err)
		}
	}

	state, err := read(path)
	if err != nil {
		return nil, nil, explainOpenError(path, err)
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return nil, nil, explainOpenError(path, err)
	}
	return boltDisk{db}, state, nil
}

func explainOpenError(path string, err error) error {
	var newer newerFormat
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is locked by another lagwatch; stop that one, or give this one its own --data-dir", path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; run lagwatch as the user who owns it", err)
	case errors.As(err, &newer):
		return fmt.Errorf("%s has format %d, from a newer lagwatch, and this one reads up to %d; "+
			"upgrade, or use another --data-dir", path, int(newer), format)
	default:
		return fmt.Errorf("%s is corrupt (%w), and has been left as it is; "+
			"restore it, or move it away to start afresh, which announces open incidents again", path, err)
	}
}

func isMissingOrEmpty(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return info.Size() == 0
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// create builds the file under a temporary name and then renames it, so that a crash or a full disk cannot leave
// half a file.
func create(dir, path string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}

	temporary := fmt.Sprint(path, ".new", os.Getpid())
	defer os.RemoveAll(temporary)
	db, err := bolt.Open(temporary, 0o600, nil)
	if err != nil {
		return err
	}
	updateErr := db.Update(createBuckets)
	closeErr := db.Close()
	if err := errors.Join(updateErr, closeErr); err != nil {
		return err
	}

	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil // another process has created the file in the meantime
	}
	return os.Rename(temporary, path)
}

func createBuckets(tx *bolt.Tx) error {
	meta, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucketIfNotExists(stateBucket); err != nil {
		return err
	}
	return meta.Put(formatKey, []byte(strconv.Itoa(format)))
}

type newerFormat int

func (newerFormat) Error() string { return "a newer format" }

// read opens the file read-only, so that a bad file stays as it is. On a damaged or missing page, bbolt panics
// or causes a memory fault, which read turns into an error.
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
		if err := checkFormat(tx); err != nil {
			return err
		}
		return tx.Bucket(stateBucket).ForEach(func(_, entry []byte) error {
			key, value, err := decodeEntry(entry)
			if err != nil {
				return err
			}
			state[key] = value
			return nil
		})
	})
	return state, err
}

func checkFormat(tx *bolt.Tx) error {
	var version int
	if meta := tx.Bucket(metaBucket); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get(formatKey))) // 0 if it is missing or not a number
	}
	if version > format {
		return newerFormat(version)
	}
	if version < 1 || tx.Bucket(stateBucket) == nil {
		return errors.New("it is not lagwatch's")
	}
	return nil
}

func encodeEntry(key, value []byte) []byte {
	entry := make([]byte, 4) // room for the checksum
	entry = binary.BigEndian.AppendUint32(entry, uint32(len(key)))
	entry = append(entry, key...)
	entry = append(entry, value...)
	binary.BigEndian.PutUint32(entry, crc32.ChecksumIEEE(entry[4:]))
	return entry
}

// decodeEntry returns a copy of the value, since bbolt's memory is valid only during its transaction.
func decodeEntry(entry []byte) (Key, []byte, error) {
	if len(entry) < 8 || crc32.ChecksumIEEE(entry[4:]) != binary.BigEndian.Uint32(entry) {
		return Key{}, nil, errors.New("an entry fails its checksum")
	}
	keyEnd := 8 + binary.BigEndian.Uint32(entry[4:])
	var key Key
	err := key.UnmarshalText(entry[8:keyEnd])
	return key, append([]byte{}, entry[keyEnd:]...), err
}

func (d boltDisk) Write(changes Changes) error {
	err := d.Update(func(tx *bolt.Tx) error {
		bucket := tx.Bucket(stateBucket)
		for key, value := range changes {
			if err := putOrDelete(bucket, key, value); err != nil {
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

func putOrDelete(bucket *bolt.Bucket, k Key, value []byte) error {
	key, _ := k.MarshalText() // marshalling strings cannot fail
	hashed := sha256.Sum256(key)
	if value == nil {
		return bucket.Delete(hashed[:])
	}
	return bucket.Put(hashed[:], encodeEntry(key, value))
}
