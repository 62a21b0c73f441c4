package slackapp

import (
	"bytes"
	"encoding/json"

	"lagwatch/notifiers"
)

// pageNote names the note in which a page is stored.
const pageNote = "page"

// subjects lists those that have a page here, and that this replica owns.
func (r *receiver) subjects() (all []notifiers.Subject) {
	for key := range r.notes.All() {
		if key.Name == pageNote {
			all = append(all, key.Subject)
		}
	}
	return all
}

// load gives a blank page if there is none.
func (r *receiver) load(s notifiers.Subject) (p page, found bool) {
	if json.Unmarshal(r.notes.Get(s.Note(pageNote)), &p) != nil {
		return page{}, false
	}
	return p, true
}

// save deletes a page that has no posts. The caller holds the page's lock.
func (r *receiver) save(s notifiers.Subject, p page) {
	var note []byte
	if len(p.Posts) > 0 {
		note, _ = json.Marshal(p) // none of its types can fail to marshal
	}
	if !bytes.Equal(note, r.notes.Get(s.Note(pageNote))) {
		r.notes.Set(s.Note(pageNote), note)
	}
}

// change is for work that can wait. It does nothing, and returns false, if the page is gone, is being sent, or
// belongs to another replica by now.
func (r *receiver) change(s notifiers.Subject, apply func(*page)) bool {
	unlock, _ := r.app.locks.TryLock(notifiers.IncidentKey{Receiver: r.Name, Subject: s})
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

func (r *receiver) owns(s notifiers.Subject) bool {
	return r.app.clusters.Dispatcher.Holds(s.Cluster, s.Group)
}
