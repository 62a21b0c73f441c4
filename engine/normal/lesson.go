package normal

import "time"

// Blur is for a habit that was learned from scrapes, and is to judge commits as they come. It keeps what scrapes can show,
// and leaves the rest to be learned as at any first start.
func (h *Habit) Blur(scrapeEvery time.Duration) {
	// A wait of a second can seem to have lasted from one scrape before it to one after. To keep that would delay every page for ten days.
	unclear := scrapeEvery * 9 / 4
	if usual := h.stills().usual(); scrapeEvery*5/4 < usual && usual <= unclear {
		h.Since = 0 // it may have had such waits, so they must not count as a change
	}
	for _, e := range []*estimate{&h.Stills, h.Ages, h.Batch.Stills} {
		switch {
		case e == nil:
		case e.usual() <= unclear:
			*e = estimate{}
		default:
			e.lengthen(scrapeEvery)
		}
	}
}

// Doubt is for a habit that does not fit its group at the end of a recording. That may be the habit's fault, so it must not
// stand in the way of what a run goes on to learn.
func (h *Habit) Doubt() {
	h.Since = 0
	if h.Floor.Hold == 0 {
		h.Floor = floor{}
	}
}

// lengthen allows for a commit that was made up to a scrape later than it was dated.
func (e *estimate) lengthen(by time.Duration) {
	for i := range e.Highs {
		if e.Highs[i] > 0 {
			e.Highs[i] += secondsOf(by)
		}
	}
	e.Mean += secondsOf(by)
}
