package spool

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAReaderThatStopsCostsOnlyLinesWhichAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, out := io.Pipe()
		w := New(out)
		fmt.Fprintln(w, "the reader stops at this line")
		synctest.Wait()
		const lines = 10_000
		for range lines {
			fmt.Fprintln(w, strings.Repeat("x", 1000))
		}
		go func() {
			w.Close()
			_ = out.Close()
		}()
		read, _ := io.ReadAll(reader)
		kept := strings.Count(string(read), "x\n")
		if kept < 4000 || !strings.HasSuffix(string(read), fmt.Sprintf(" lines=%d\n", lines-kept)) {
			t.Errorf("%d lines were kept, and the log ends in %q", kept, read[len(read)-100:])
		}
	})
}
