package slackapp

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"lagwatch/notifiers"
)

// pageNote names the note in which a page is stored.
const pageNote = "page"

// A subject is a group, or a log. key is as [engine.Alert.Incident] gives it.
type subject struct{ cluster, key string }

func (s subject) noteKey() notifiers.NoteKey {
	return notifiers.NoteKey{Cluster: s.cluster, Group: s.key, Name: pageNote}
}

// subjects lists those that have a page here, and that this replica owns.
func (r *receiver) subjects() (all []subject) {
	for key := range r.notes.All() {
		if key.Name == pageNote {
			all = append(all, subject{key.Cluster, key.Group})
		}
	}
	return all
}

// load gives a blank page if there is none.
func (r *receiver) load(s subject) (p page, found bool) {
	if json.Unmarshal(r.notes.Get(s.noteKey()), &p) != nil {
		return page{}, false
	}
	return p, true
}

// save deletes a page that has no posts. The caller holds the page's lock.
func (r *receiver) save(s subject, p page) {
	var note []byte
	if len(p.Posts) > 0 {
		note, _ = json.Marshal(p) // none of its types can fail to marshal
	}
	if !bytes.Equal(note, r.notes.Get(s.noteKey())) {
		r.notes.Set(s.noteKey(), note)
	}
}

// change is for work that can wait. It does nothing, and returns false, if the page is gone, is being sent, or
// belongs to another replica by now.
func (r *receiver) change(s subject, apply func(*page)) bool {
	unlock, _ := r.app.locks.tryLock(pageKey{r.name, s})
	if unlock == nil {
		return false
	}
	defer unlock()
	p, found := r.load(s)
	if !found || !r.owns(s) {
		return false
	}
	apply(&p)
	if !r.owns(s) {
		return false
	}
	r.save(s, p)
	return true
}

func (r *receiver) owns(s subject) bool { return r.app.clusters.Dispatcher.Holds(s.cluster, s.key) }

type pageKey struct {
	receiver string
	subject
}

// pageLocks let one writer at a time at each page, from reading it until Slack has answered. Otherwise an edit that
// shows a silence could overtake the one that resolves. Its zero value is ready to use.
type pageLocks struct {
	mu   sync.Mutex
	held map[pageKey]chan struct{} // closed on unlocking
}

// lock returns nil if ctx ends while it waits.
func (l *pageLocks) lock(ctx context.Context, key pageKey) (unlock func()) {
	for {
		unlock, unlocked := l.tryLock(key)
		if unlock != nil {
			return unlock
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return nil
		}
	}
}

// tryLock returns either the function that unlocks, or a channel that says when another writer has.
func (l *pageLocks) tryLock(key pageKey) (unlock func(), unlocked <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other := l.held[key]; other != nil {
		return nil, other
	}
	if l.held == nil {
		l.held = map[pageKey]chan struct{}{}
	}
	own := make(chan struct{})
	l.held[key] = own
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, key)
		close(own)
	}, nil
}
