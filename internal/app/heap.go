package app

import (
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"lagwatch/internal/api/query"
)

// Once a cluster has loaded, its model is nearly all of the heap and makes little garbage, so Go's usual 100% of headroom would
// only be idle memory. But a question about all groups makes much, and would take twice as long without it.
// docs/operating/performance.md has what this costs and saves.
const (
	tightPercent, usualPercent = 10, 100
	longQuestion               = 10 * time.Millisecond
)

// headroom is how far the heap may grow between two collections. There is one for the process, since that has one heap.
var headroom = heapHeadroom{setPercent: debug.SetGCPercent}

type heapHeadroom struct {
	setPercent func(int) int

	mu            sync.Mutex
	hasLoaded     bool
	longQuestions int
}

func (h *heapHeadroom) change(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	switch {
	case os.Getenv("GOGC") != "":
	case h.hasLoaded && h.longQuestions == 0:
		h.setPercent(tightPercent)
	default:
		h.setPercent(usualPercent)
	}
}

func (h *heapHeadroom) noteLoaded() { h.change(func() { h.hasLoaded = true }) }

// forQuestions gives the heap its usual headroom while a request to the API takes long.
func (h *heapHeadroom) forQuestions(site http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, query.Prefix) {
			turnsLong := time.AfterFunc(longQuestion, func() { h.change(func() { h.longQuestions++ }) })
			defer func() {
				if wasLong := !turnsLong.Stop(); wasLong {
					h.change(func() { h.longQuestions-- })
				}
			}()
		}
		site.ServeHTTP(w, r)
	})
}
