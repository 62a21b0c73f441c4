package pipeline

import (
	"sync"

	"lagwatch/notifiers/incident"
)

// A Desk lets a loop, the outboxes and the API take turns at one book of incidents.
type Desk struct {
	mu   sync.Mutex
	book *incident.Book
	pass func(*incident.Book, incident.Changes)
}

// NewDesk calls pass with what each use has changed, before the next use begins. It must not block.
func NewDesk(book *incident.Book, pass func(*incident.Book, incident.Changes)) *Desk {
	return &Desk{book: book, pass: pass}
}

// Use may be called from any goroutine, but only the one that drives the book's engine may do what reads that.
func (d *Desk) Use(use func(*incident.Book)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	use(d.book)
	if changes := d.book.Take(); !changes.IsEmpty() {
		d.pass(d.book, changes)
	}
}
