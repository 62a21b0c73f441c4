package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "state.db"

	// mappedBytes is address space, and not memory. Each time that bbolt needs more, it copies all that is being written.
	mappedBytes = 256 << 20
	// growthBytes is how much the file grows at a time.
	growthBytes = 256 << 10
)

var (
	// ErrUnwritable means that the state file can be neither created nor written to. All that it holds has been read.
	ErrUnwritable = errors.New("cannot write the state file")
	// ErrDamaged means that the state file is not as lagwatch wrote it. [SetAside] makes way for a new one, and [Salvage] fills that.
	ErrDamaged = errors.New("is corrupt")
)

// A fileDisk is the state file.
type fileDisk struct {
	path string
	db   *bolt.DB // nil until the file could be opened for writing

	opened os.FileInfo // of the file that db has
}

// OpenFile opens or creates the state file in a folder, and returns everything in it. If the file is locked,
// damaged or in a newer format, OpenFile fails and leaves it unchanged.
// With [ErrUnwritable] it still returns the state, and a disk that tries again at each write.
func OpenFile(dir string) (Disk, Changes, error) {
	d := &fileDisk{path: filepath.Join(dir, fileName)}
	state := Changes{}
	if d.exists() {
		if err := guard(func() error { return read(d.path, state) }); err != nil {
			return nil, nil, explainReadError(d.path, err)
		}
	}

	err := d.open()
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, nil, explainReadError(d.path, err)
	}
	return d, state, err
}

// Peek gives what the state file in a folder holds, and when that was last written. It fails for one that is in use.
func Peek(dir string) (state Changes, writtenAt time.Time, err error) {
	path := filepath.Join(dir, fileName)
	info, err := os.Stat(path)
	if err != nil {
		return nil, writtenAt, err
	}
	state = Changes{}
	return state, info.ModTime(), guard(func() error { return read(path, state) })
}

// SetAside renames a damaged state file, and returns its new path.
func SetAside(dir string, now time.Time) (string, error) {
	path := filepath.Join(dir, fileName)
	aside := path + ".damaged-" + now.UTC().Format("20060102T150405.000Z")
	return aside, os.Rename(path, aside)
}

func explainReadError(path string, err error) error {
	var newer newerFormat
	var errno syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is locked by another lagwatch; stop that one, or give this one its own --data-dir", path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; run lagwatch as the user who owns it", err)
	case errors.As(err, &newer):
		return fmt.Errorf("%s has format %d, from a newer lagwatch, and this one reads up to %d; "+
			"upgrade, or use another --data-dir", path, int(newer), format)
	case errors.As(err, &errno) && errno != syscall.EIO: // such as too little memory, which says nothing about the file
		return fmt.Errorf("cannot read %s: %w", path, err)
	default:
		return fmt.Errorf("%s %w (%w)", path, ErrDamaged, err)
	}
}

// guard turns into an error the panic or memory fault with which bbolt meets a page that is damaged or missing.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("a page is damaged or missing")
		}
	}()
	return use()
}

func (d *fileDisk) exists() bool {
	_, err := os.Stat(d.path)
	return err == nil
}

func (d *fileDisk) open() error {
	err := d.createIfMissing()
	if err == nil {
		options := bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, InitialMmapSize: mappedBytes}
		d.db, err = bolt.Open(d.path, 0o600, &options)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	d.db.AllocSize = growthBytes
	d.opened, _ = os.Stat(d.path) // without it, the next write puts a copy in place
	return nil
}

// createIfMissing builds the file under a temporary name and then renames it, so that a crash or a full disk cannot
// leave half a file.
func (d *fileDisk) createIfMissing() error {
	if d.exists() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return err
	}

	temporary := fmt.Sprint(d.path, ".new", os.Getpid())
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

	if d.exists() {
		return nil // another process has created the file in the meantime
	}
	return os.Rename(temporary, d.path)
}

// read opens the file read-only, so that a bad file stays as it is.
func read(path string, into Changes) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() == 0 {
		return errors.New("it is empty")
	}

	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Second}) // this reads only the meta pages
	if err != nil {
		return err
	}
	defer db.Close()
	if err := checkPages(file, db.Info().PageSize); err != nil {
		return err
	}
	return db.View(func(tx *bolt.Tx) error { return readEntries(tx, into) })
}

func (d *fileDisk) Write(changes Changes) error {
	if err := guard(func() error { return d.write(changes) }); err != nil {
		return fmt.Errorf("%w; check that the data folder's disk has free space, and that lagwatch may write to it", err)
	}
	return nil
}

func (d *fileDisk) write(changes Changes) error {
	if err := d.putBack(); err != nil {
		return err
	}
	if d.db == nil {
		if err := d.open(); err != nil {
			return err
		}
	}
	return d.db.Update(func(tx *bolt.Tx) error { return writeEntries(tx, changes) })
}

// putBack writes the file anew if it has been deleted or replaced while it was open, and closes the one that has lost its name.
func (d *fileDisk) putBack() error {
	if named, _ := os.Stat(d.path); d.db == nil || os.SameFile(d.opened, named) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return err
	}

	temporary := fmt.Sprint(d.path, ".new", os.Getpid())
	defer os.RemoveAll(temporary)
	if err := d.db.View(func(tx *bolt.Tx) error { return tx.CopyFile(temporary, 0o600) }); err != nil {
		return err
	}
	if err := os.Rename(temporary, d.path); err != nil {
		return err
	}
	former := d.db
	d.db = nil
	return former.Close()
}

func (d *fileDisk) Close() error {
	err := guard(d.putBack)
	if d.db == nil {
		return err
	}
	return errors.Join(err, d.db.Close())
}
