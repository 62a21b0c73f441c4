// Package input reads the files that a user names, and the answers of servers, so that none can use up the memory or
// hold lagwatch up for ever.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/term"
)

// MaxFile is the most bytes that a file which is read whole may have.
const MaxFile = 1 << 20

// A Refusal says why a file that exists is not read, and what to do.
type Refusal struct{ Path, Reason string }

func (r Refusal) Error() string { return r.Path + " " + r.Reason }

// IsRefusal tells one from the failure to open a file.
func IsRefusal(err error) bool { return errors.As(err, new(Refusal)) }

// WithCure says what to do about an error, unless it is a [Refusal], which says so itself.
func WithCure(err error, cure string) error {
	if IsRefusal(err) {
		return err
	}
	return fmt.Errorf("%w; %s", err, cure)
}

// A TooLarge is the error of [ReadAll], and has its limit in bytes.
type TooLarge int64

func (limit TooLarge) Error() string { return fmt.Sprintf("larger than %d MiB", limit>>20) }

// ReadAll reads up to limit bytes, and fails with [TooLarge] if there are more.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, TooLarge(limit)
	}
	return data, err
}

// Read gives all of a plain file, of a pipe that has a writer, or of what is typed at /dev/stdin.
func Read(path string) ([]byte, error) {
	isPipe, err := inspect(path)
	switch {
	case err != nil:
		return nil, err
	case isPipe:
		return readPipe(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readFile(path, file)
}

// Open is for a file of any size, such as a recording. The caller reads content, and closes file.
func Open(path string) (file *os.File, content io.Reader, err error) {
	isPipe, err := inspect(path)
	switch {
	case err != nil:
		return nil, nil, err
	case isPipe:
		return openPipe(path, writerGrace, 0)
	}
	file, err = os.Open(path)
	return file, file, err
}

// CheckPlain is for a file that must be read anew again and again, or that a library opens. It refuses a pipe too.
// It leaves it to whoever opens the file to report that there is none.
func CheckPlain(path string) error {
	info, _ := os.Stat(path)
	switch {
	case info == nil || isFile(info, os.DevNull):
		return nil
	case !info.Mode().IsRegular():
		return Refusal{path, "is a folder, a pipe or a device; give a plain file, since lagwatch reads it more than once"}
	case info.Size() > MaxFile:
		return tooLarge(path)
	}
	return nil
}

// inspect refuses what is neither a file nor a pipe, without opening it.
func inspect(path string) (isPipe bool, err error) {
	info, _ := os.Stat(path)
	switch {
	case info == nil: // opening it says why
		return false, nil
	case info.IsDir():
		return false, Refusal{path, "is a folder; give a file"}
	case info.Mode()&fs.ModeNamedPipe != 0:
		return true, nil
	case info.Mode().IsRegular(), isFile(info, os.DevNull), isFile(info, "/dev/stdin") && term.IsTerminal(int(os.Stdin.Fd())):
		return false, nil
	}
	return false, Refusal{path, "is a device or a socket; give a file or a pipe"}
}

func isFile(info fs.FileInfo, path string) bool {
	other, _ := os.Stat(path) // SameFile is false of one that is missing
	return os.SameFile(info, other)
}

func readFile(path string, content io.Reader) ([]byte, error) {
	data, err := ReadAll(content, MaxFile)
	if errors.As(err, new(TooLarge)) {
		return nil, tooLarge(path)
	}
	return data, err
}

func tooLarge(path string) error {
	return Refusal{path, fmt.Sprintf("is %v; split it if it has rules, or else give a file with no more than lagwatch needs", TooLarge(MaxFile))}
}
