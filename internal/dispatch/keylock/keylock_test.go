package keylock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAKeyHasOneHolderAndHoldsUpNoOtherKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Set[string]
		began := time.Now()
		time.AfterFunc(time.Minute, locks.Lock(t.Context(), "a"))
		locks.Lock(t.Context(), "b")()
		if unlock, _ := locks.TryLock("a"); unlock != nil || !locks.IsLocked("a") || time.Since(began) != 0 {
			t.Fatal("a is not held, or it has held up b")
		}

		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if locks.Lock(brief, "a") != nil {
			t.Fatal("a has two holders")
		}
		locks.Lock(t.Context(), "a")()
		if time.Since(began) != time.Minute || len(locks.held) > 0 {
			t.Errorf("after %v, these are held: %v", time.Since(began), locks.held)
		}
	})
}
