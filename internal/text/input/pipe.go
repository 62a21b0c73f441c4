package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// writerGrace is how long a pipe may be without a writer, since a shell may start that just after lagwatch.
	writerGrace = 300 * time.Millisecond
	// pipeTimeout is how long the writer may take over a file. It may be asking someone to unlock a secret.
	pipeTimeout = 30 * time.Second

	noWriter = "is a pipe to which nothing is written; start its writer first, or give a plain file"
)

// A pipe gives its contents only once, but lagwatch reads a file again to reload it or to log in.
// So the last outcome of each pipe is kept, by its path.
var (
	pipeLock sync.Mutex // it is held during a read, so that no two readers share out one pipe's bytes
	pipes    = map[string]outcome{}
)

type outcome struct {
	data []byte
	err  error // the pipe was left half read, so its rest must not pass for a file
}

func readPipe(path string) ([]byte, error) {
	pipeLock.Lock()
	defer pipeLock.Unlock()
	last, wasRead := pipes[path]
	if last.err != nil {
		return nil, last.err
	}
	grace := writerGrace
	if wasRead {
		grace = 0
	}

	var data []byte
	file, content, err := openPipe(path, grace, pipeTimeout)
	if err == nil {
		defer file.Close()
		data, err = readFile(path, content)
	}
	switch {
	case errors.Is(err, Refusal{path, noWriter}) && wasRead:
		return last.data, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = Refusal{path, fmt.Sprintf("is a pipe whose writer has not finished in %v; write to a plain file first", pipeTimeout)}
	case file == nil:
		return nil, err
	}
	pipes[path] = outcome{data, err}
	return data, err
}

// openPipe waits for the first byte, but not for a writer. A timeout of 0 sets no limit.
func openPipe(path string, grace, timeout time.Duration) (*os.File, io.Reader, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	if file.SetReadDeadline(deadline) != nil { // on macOS, Go cannot wait for a pipe itself
		_ = syscall.SetNonblock(int(file.Fd()), false) // or else the read fails
	}

	content := bufio.NewReader(file)
	_, err = content.Peek(1) // this gives EOF while there is no writer
	for until := time.Now().Add(grace); errors.Is(err, io.EOF) && time.Now().Before(until); {
		time.Sleep(grace / 30)
		_, err = content.Peek(1)
	}
	if errors.Is(err, io.EOF) {
		err = Refusal{path, noWriter}
	}
	if err != nil {
		_ = file.Close() // it was only read
		return nil, nil, err
	}
	return file, content, nil
}
