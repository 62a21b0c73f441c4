package input

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func newPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeLater is the pipe's writer by the time that it returns.
func writeLater(t *testing.T, path, text string, delay time.Duration) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	reader, _ := os.Open(path) // so that the pipe outlasts its writer
	t.Cleanup(func() { _ = reader.Close() })
	time.AfterFunc(delay, func() {
		_, _ = io.WriteString(file, text)
		_ = file.Close()
	})
}

func TestWhatIsNoFileIsRefused(t *testing.T) {
	for path, want := range map[string]string{newPipe(t): "nothing is written", t.TempDir(): "a folder", "/dev/zero": "a device"} {
		_, readErr := Read(path)
		_, _, openErr := Open(path)
		if !IsRefusal(readErr) || !IsRefusal(openErr) || !strings.Contains(readErr.Error(), want) || CheckPlain(path) == nil {
			t.Errorf("%s gives %v and %v", path, readErr, openErr)
		}
	}
}

func TestTheNullDeviceIsAnEmptyFile(t *testing.T) {
	if data, err := Read(os.DevNull); len(data) > 0 || err != nil || CheckPlain(os.DevNull) != nil {
		t.Errorf("%q, %v", data, err)
	}
}

func TestAFileMayHaveExactlyTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for size, isRefused := range map[int]bool{MaxFile: false, MaxFile + 1: true} {
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); IsRefusal(err) != isRefused || IsRefusal(CheckPlain(path)) != isRefused {
			t.Errorf("%d bytes give %v", size, err)
		}
	}
}

func TestAPipeKeepsItsContentsUntilItIsWrittenAgain(t *testing.T) {
	path := newPipe(t)
	for text, delay := range map[string]time.Duration{"slow": 2 * writerGrace, "quick": 0} {
		writeLater(t, path, text, delay)
		for range 2 {
			if data, err := Read(path); string(data) != text || err != nil {
				t.Errorf("want %q, got %q and %v", text, data, err)
			}
		}
	}
}

func TestTheRestOfAHugePipeDoesNotPassForAFile(t *testing.T) {
	path := newPipe(t)
	writeLater(t, path, strings.Repeat("#", MaxFile+10_000), 0)
	for range 2 {
		if data, err := Read(path); !IsRefusal(err) {
			t.Errorf("%d bytes, %v", len(data), err)
		}
	}
}

func TestAStreamFromAPipeHasNoLimit(t *testing.T) {
	path := newPipe(t)
	writeLater(t, path, strings.Repeat("#", 2*MaxFile), 0)
	file, content, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if size, err := io.Copy(io.Discard, content); size != 2*MaxFile || err != nil {
		t.Errorf("%d bytes, %v", size, err)
	}
}
