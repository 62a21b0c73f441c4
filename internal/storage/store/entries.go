package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// In format 1, the file has two buckets. The bucket "meta" holds the format's number under the key "format".
// The bucket "state" holds the entries. Each is stored under the SHA-256 of its [Key], since a group id can be
// longer than bbolt allows a key to be. An entry consists of:
//
//	4 bytes  the CRC-32 of all that follows, big-endian
//	4 bytes  the length of the key, big-endian
//	the key
//	the value
const format = 1

var (
	metaBucket  = []byte("meta")
	stateBucket = []byte("state")
	formatKey   = []byte("format")
)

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

func readEntries(tx *bolt.Tx, into Changes) error {
	if err := checkFormat(tx); err != nil {
		return err
	}
	return tx.Bucket(stateBucket).ForEach(func(hashed, entry []byte) error {
		key, value, err := decodeEntry(hashed, entry)
		if err != nil {
			return err
		}
		into[key] = value
		return nil
	})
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
func decodeEntry(hashed, entry []byte) (Key, []byte, error) {
	if len(entry) < 8 || crc32.ChecksumIEEE(entry[4:]) != binary.BigEndian.Uint32(entry) {
		return Key{}, nil, errors.New("an entry fails its checksum")
	}
	keyEnd := 8 + binary.BigEndian.Uint32(entry[4:])
	keyText := entry[8:keyEnd]
	if sum := sha256.Sum256(keyText); !bytes.Equal(sum[:], hashed) { // it could never be replaced or deleted
		return Key{}, nil, errors.New("an entry is under the wrong key")
	}
	var key Key
	err := key.UnmarshalText(keyText)
	return key, append([]byte{}, entry[keyEnd:]...), err
}

func writeEntries(tx *bolt.Tx, changes Changes) error {
	bucket := tx.Bucket(stateBucket)
	for key, value := range changes {
		if err := putOrDelete(bucket, key, value); err != nil {
			return err
		}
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
