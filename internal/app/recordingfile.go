package app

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

// A recordingFile is a recording that is being written.
type recordingFile struct {
	path      string
	out       io.Writer
	file      io.Closer
	isRegular bool  // it is no pipe or device
	size      int64 // of what has been flushed
	writer    *recording.Writer
	flushedAt time.Time
}

// createRecording starts a recording in a new file, or on stdout if path is "-". A name that ends in .gz is gzipped.
func createRecording(path string, header offsets.Header, stdout io.Writer) (*recordingFile, error) {
	r := &recordingFile{path: path, file: io.NopCloser(nil), out: stdout}
	if path != "-" {
		file, err := createWithoutOverwriting(path)
		if err != nil {
			return nil, err
		}
		r.file = file
		r.out = file
		info, err := file.Stat()
		r.isRegular = err == nil && info.Mode().IsRegular()
	}
	writer, err := recording.NewWriter(r, header, strings.HasSuffix(path, ".gz"))
	if err != nil {
		return nil, errors.Join(r.explain(err), r.file.Close())
	}
	r.writer = writer
	return r, nil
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

// Write takes the bytes of r.writer.
func (r *recordingFile) Write(p []byte) (int, error) {
	n, err := r.out.Write(p)
	r.size += int64(n)
	return n, err
}

// write flushes once a second, so a process that is killed loses at most a second of its recording.
func (r *recordingFile) write(step offsets.Step) error {
	if err := r.writer.Write(step); err != nil {
		return r.explain(err)
	}
	now := time.Now()
	if now.Unix() == r.flushedAt.Unix() {
		return nil
	}
	r.flushedAt = now
	return r.flush()
}

func (r *recordingFile) flush() error { return r.explain(r.writer.Flush()) }

// close does nothing for a nil file.
func (r *recordingFile) close() error {
	if r == nil {
		return nil
	}
	writerErr := r.writer.Close()
	fileErr := r.file.Close()
	return r.explain(cmp.Or(writerErr, fileErr))
}

func (r *recordingFile) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("record to %s: %w; check the disk's free space. What was written can be replayed", r.path, err)
}
