package model

// A Rare is a part of a group that most groups never need. It takes one word of memory until it is written to.
type Rare[T any] struct{ part *T }

// Get gives a copy of the part, or its zero value.
func (r Rare[T]) Get() (part T) {
	if r.part != nil {
		part = *r.part
	}
	return part
}

// IsOpen reports whether Open has been called since the last Clear.
func (r Rare[T]) IsOpen() bool { return r.part != nil }

// Open gives the part for writing.
func (r *Rare[T]) Open() *T {
	if r.part == nil {
		r.part = new(T)
	}
	return r.part
}

// Clear gives the part its zero value again, and frees it.
func (r *Rare[T]) Clear() { r.part = nil }

// RareList holds a list, at no cost if that is empty.
func RareList[S ~[]E, E any](list S) (r Rare[S]) {
	if len(list) > 0 {
		*r.Open() = list
	}
	return r
}
