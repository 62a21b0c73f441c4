package app

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheHeapIsTightUnlessAQuestionTakesLong(t *testing.T) {
	for name, test := range map[string]struct {
		path, gogc string
		takes      time.Duration
		want       []int
	}{
		"a quick question":  {"/api/v1/status", "", time.Millisecond, []int{10}},
		"a long question":   {"/api/v1/groups", "", time.Second, []int{10, 100, 10}},
		"a scrape":          {"/metrics", "", time.Second, []int{10}},
		"the user's choice": {"/api/v1/groups", "50", time.Second, nil},
	} {
		t.Setenv("GOGC", test.gogc)
		synctest.Test(t, func(t *testing.T) {
			var set []int
			h := heapHeadroom{setPercent: func(percent int) int {
				set = append(set, percent)
				return 0
			}}
			h.noteLoaded()
			site := h.forQuestions(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(test.takes) }))
			site.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, test.path, nil))
			if !slices.Equal(set, test.want) {
				t.Errorf("%s: %v, want %v", name, set, test.want)
			}
		})
	}
}
