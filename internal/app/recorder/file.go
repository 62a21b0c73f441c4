package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

// A File is a recording that is being written.
type File struct {
	path      string
	out       countedWriter // its size is of what has been flushed
	file      io.Closer
	isRegular bool // it is no pipe or device
	writer    *recording.Writer
	flushedAt time.Time
}

// Create starts a recording in a new file, or on stdout if path is "-". A name that ends in .gz is gzipped.
func Create(path string, header offsets.Header, stdout io.Writer) (*File, error) {
	f := &File{path: path, file: io.NopCloser(nil), out: countedWriter{to: stdout}}
	if path != "-" {
		file, err := createWithoutOverwriting(path)
		if err != nil {
			return nil, err
		}
		f.file = file
		f.out.to = file
		info, err := file.Stat()
		f.isRegular = err == nil && info.Mode().IsRegular()
	}
	writer, err := recording.NewWriter(&f.out, header, strings.HasSuffix(path, ".gz"))
	if err != nil {
		return nil, errors.Join(f.explain(err), f.file.Close())
	}
	f.writer = writer
	return f, nil
}

// createWithoutOverwriting protects older recordings, since one of an incident cannot be made again.
// It does accept an existing file that is empty, such as a pipe or one that mktemp made.
func createWithoutOverwriting(path string) (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Size() == 0 {
		flags = os.O_WRONLY
	}
	file, err := os.OpenFile(path, flags, 0o600)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, fmt.Errorf("%s exists already; move it away, or choose another name", path)
	case err != nil:
		return nil, fmt.Errorf("%w; choose a file in a folder that lagwatch may write to", err)
	}
	return file, nil
}

type countedWriter struct {
	to   io.Writer
	size int64 // bytes
}

func (w *countedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.size += int64(n)
	return n, err
}

// Write flushes once a second, so a process that is killed loses at most a second of its recording.
func (f *File) Write(step offsets.Step) error {
	if err := f.writer.Write(step); err != nil {
		return f.explain(err)
	}
	now := time.Now()
	if now.Unix() == f.flushedAt.Unix() {
		return nil
	}
	f.flushedAt = now
	return f.flush()
}

func (f *File) flush() error { return f.explain(f.writer.Flush()) }

// Close does nothing for a nil file.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	writerErr := f.writer.Close()
	fileErr := f.file.Close()
	return f.explain(cmp.Or(writerErr, fileErr))
}

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("record to %s: %w; check the disk's free space. What was written can be replayed", f.path, err)
}
