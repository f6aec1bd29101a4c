package codec

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
)

// Origin is the page from which an edited one was made.
type Origin struct {
	// Stored must be what Decode turned into Raw.
	Stored, Raw []byte
	// Kept are the parts of Raw that the edited page has too, in the order of both.
	Kept []Stretch

	// shifts has, for each block of Raw, how far it has moved with all that a copy from it can take, or else astride.
	shifts []int32
}

// Stretch is Size bytes that were at Old, and are now at New.
type Stretch struct{ Old, New, Size int }

func (s Stretch) holds(from, size int) bool { return from >= s.Old && from+size <= s.Old+s.Size }

const (
	blockLog = 5
	astride  = 1 << 30 // further than any offset
	// Below this mean size of a stretch, the seams cost more than compressing anew.
	shortestStretch = 512
)

// AppendEdited is Append for a page that is mostly its origin. With Snappy it keeps the matches that
// the first writer found, unless the page would grow and compressing it anew does better. origin may be nil.
func (c Codec) AppendEdited(dst, src []byte, origin *Origin) ([]byte, error) {
	if c != Snappy || origin == nil || len(origin.Kept) > len(src)/shortestStretch || !origin.describes(src) {
		return c.Append(dst, src)
	}
	spliced, ok := splice(dst, src, origin)
	if !ok {
		return appendSnappy(dst, src), nil
	}
	if size := len(spliced) - len(dst); size > len(origin.Stored) {
		if both := appendSnappy(spliced, src); len(both)-len(spliced) < size {
			return slices.Delete(both, len(dst), len(spliced)), nil
		}
	}
	return spliced, nil
}

// describes checks Kept, so that a mistake in it can cost time and never a value.
func (o *Origin) describes(edited []byte) bool {
	var oldEnd, newEnd int
	for _, s := range o.Kept {
		if s.Old < oldEnd || s.New < newEnd || s.Size < 0 {
			return false
		}
		oldEnd, newEnd = s.Old+s.Size, s.New+s.Size
		if oldEnd > len(o.Raw) || newEnd > len(edited) || !bytes.Equal(o.Raw[s.Old:oldEnd], edited[s.New:newEnd]) {
			return false
		}
	}
	return true
}

// splicer edits a Snappy block, which is a series of elements: literals, and copies of earlier bytes.
// An element stays if both it and what it copies are kept, so nothing that was removed can.
type splicer struct {
	*Origin
	out, edited []byte
	rest        []byte // of Stored
	at          int    // where in Raw the first element of rest starts
	done        int    // how much of edited out has
}

// splice reports false for a block that uses an extension of the format.
func splice(dst, edited []byte, origin *Origin) ([]byte, bool) {
	_, header := binary.Uvarint(origin.Stored)
	s := &splicer{Origin: origin, out: binary.AppendUvarint(dst, uint64(len(edited))), edited: edited, rest: origin.Stored[header:]}
	s.measureShifts()
	for _, kept := range s.Kept {
		for s.at < kept.Old+kept.Size {
			if s.at >= kept.Old && s.done == s.at-kept.Old+kept.New {
				s.carryShort(kept)
			}
			if s.at < kept.Old+kept.Size && !s.carryOne(kept) {
				return nil, false
			}
		}
	}
	s.fillTo(len(edited))
	return s.out, true
}

func (o *Origin) measureShifts() {
	blocks := len(o.Raw)>>blockLog + 1
	o.shifts = slices.Grow(o.shifts[:0], blocks)[:blocks]
	next := 0
	fillTo := func(end int, shift int32) {
		for ; next < end; next++ {
			o.shifts[next] = shift
		}
	}
	for _, kept := range o.Kept {
		fillTo(min(blocks, kept.Old>>blockLog+1), astride)
		fillTo((kept.Old+kept.Size-maxCopy)>>blockLog, int32(kept.New-kept.Old))
	}
	fillTo(blocks, astride)
}

// carryOne passes on the next element if it can stay. Otherwise its bytes, if any are kept, are left to fillTo.
func (s *splicer) carryOne(kept Stretch) bool {
	e, ok := parseElement(s.rest)
	if !ok {
		return false
	}
	stored, at := s.rest[:e.stored], s.at
	s.rest, s.at = s.rest[e.stored:], at+e.size
	if !kept.holds(at, e.size) {
		return true
	}
	now := at - kept.Old + kept.New
	if e.offset == 0 {
		s.fillTo(now)
		s.out, s.done = append(s.out, stored...), now+e.size
		return true
	}
	from := at - e.offset
	after := sort.Search(len(s.Kept), func(i int) bool { return s.Kept[i].Old > from })
	source := s.Kept[max(0, after-1)]
	if offset := now - (from - source.Old + source.New); source.holds(from, e.size) && offset <= maxOffset {
		s.fillTo(now)
		s.out, s.done = appendCopy(s.out, offset, e.size), now+e.size
	}
	return true
}

// carryShort is carryOne for as long as elements stay and keep their form, which nearly all do.
func (s *splicer) carryShort(kept Stretch) {
	s.out = slices.Grow(s.out, len(s.rest))
	shift := kept.New - kept.Old
	stored, at := shiftShort(s.out[len(s.out):][:len(s.rest)], s.rest, s.shifts, s.at, kept.Old+kept.Size, shift)
	s.out, s.rest, s.at, s.done = s.out[:len(s.out)+stored], s.rest[stored:], at, at+shift
}

// shiftShort moves elements from in to out, from at in Raw and as far as end. It returns their bytes, and where it stopped.
// Literals and copies alternate unpredictably, so it treats them alike: a literal copies itself.
func shiftShort(out, in []byte, shifts []int32, at, end, shift int) (int, int) {
	type half = [wide / 2]byte // the compiler calls memmove for more
	out, n := out[:len(in):len(in)], 0
	for n <= len(in)-wide {
		from, to := (*[wide]byte)(in[n:n+wide]), (*[wide]byte)(out[n:n+wide])
		head, form := binary.LittleEndian.Uint32(from[:]), &shortForms[from[0]]
		offset := form.offsetIn(head)
		offset += shift - int(shifts[(at-offset)>>blockLog])
		if at+int(form.size) > end || uint(offset-int(form.leastOffset)) >= uint(form.offsets) {
			break
		}
		*(*half)(to[:]), *(*half)(to[len(half{}):]) = half(from[:]), half(from[len(half{}):])
		binary.LittleEndian.PutUint32(to[:], form.withOffset(head, offset))
		n, at = n+int(form.stored), at+int(form.size)
	}
	return n, at
}

const (
	// nearby is how far back fillTo looks for a match. A column's values mostly resemble their neighbours.
	nearby = 256
	// longestSeam is the most that fillTo matches by itself.
	longestSeam = 128
)

// fillTo compresses anew what no element has covered.
func (s *splicer) fillTo(end int) {
	start := s.done
	if s.done = end; end-start > longestSeam {
		out := appendSnappy(s.out, s.edited[start:end])
		_, header := binary.Uvarint(out[len(s.out):])
		s.out = slices.Delete(out, len(s.out), len(s.out)+header)
		return
	}
	for at := start; at+minCopy <= end; {
		window := max(0, at-nearby)
		from := bytes.Index(s.edited[window:at+minCopy-1], s.edited[at:at+minCopy])
		if from < 0 {
			at++
			continue
		}
		size := minCopy
		for from += window; at+size < end && size < maxCopy && s.edited[from+size] == s.edited[at+size]; {
			size++
		}
		s.out = appendCopy(appendLiteral(s.out, s.edited[start:at]), at-from, size)
		at += size
		start = at
	}
	s.out = appendLiteral(s.out, s.edited[start:end])
}
