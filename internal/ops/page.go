package ops

import (
	"cmp"
	"math"
	"slices"
)

// The sizes of a page.
const (
	defaultPage = 50
	MaxPage     = 500
)

// Paging chooses part of a list.
type Paging struct {
	After string `query:"after" json:"-" doc:"the next of the page before"`
	Limit int    `query:"limit" json:"-" doc:"the most items to return" default:"50" minimum:"1" maximum:"500"`

	whole bool
}

// Whole is a list in one page, which only a caller in the same process can have.
var Whole = Paging{whole: true}

// More is part of every page.
type More struct {
	Next string `json:"next,omitempty" doc:"what to give as after for the next page; absent on the last"`
}

func (p Paging) size() (int, error) {
	if p.whole {
		return math.MaxInt32 - 1, nil
	}
	if p.Limit < 0 || p.Limit > MaxPage {
		return 0, mistakef("limit is from 1 to %d", MaxPage)
	}
	return cmp.Or(p.Limit, defaultPage), nil
}

// pageOf pages a list that is small enough to load. Its items keep their order, and their keys.
func pageOf[T any](all []T, paging Paging, key func(T) string) (page []T, more More, err error) {
	size, err := paging.size()
	if err != nil {
		return nil, more, err
	}
	if paging.After != "" {
		at := slices.IndexFunc(all, func(item T) bool { return key(item) == paging.After })
		if at < 0 {
			return nil, more, mistakef("after is not the next of a page, or the list has changed there; start again")
		}
		all = all[at+1:]
	}
	if page = all; len(page) > size {
		page, more.Next = page[:size], key(page[size-1])
	}
	return page, more, nil
}
