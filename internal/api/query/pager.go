package query

import (
	"fmt"
	"strconv"

	"lagwatch/internal/text/human"
)

// PageSize is how many rows one page of a list has.
const PageSize = 50

// A Pager says which part of a list an answer has.
type Pager struct {
	Page     int    `json:"page"` // counted from 0
	IsLast   bool   `json:"is_last"`
	Position string `json:"position"` // such as "51 to 60 of 60 groups"
}

// newPager gives the last page for one that is past the end. all names the whole list.
func newPager(asked, rows int, all string) Pager {
	last := max(0, rows-1) / PageSize
	p := Pager{Page: min(asked, last), IsLast: asked >= last, Position: all}
	if last > 0 {
		start := p.Page * PageSize
		p.Position = fmt.Sprintf("%s to %s of %s", human.Number(float64(start+1)), human.Number(float64(min(start+PageSize, rows))), all)
	}
	return p
}

func onPage[T any](rows []T, page int) []T {
	return first(rows[min(page*PageSize, len(rows)):], PageSize)
}

func parsePage(text string) (int, error) {
	page, _ := strconv.ParseUint(text, 10, 16) // no number means the first page
	return int(page), nil
}
