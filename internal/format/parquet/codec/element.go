package codec

import "encoding/binary"

// The kinds of Snappy element, which are the low two bits of its first byte.
const (
	literal  = iota
	nearCopy // 4 to 11 bytes, from an offset of 11 bits
	farCopy  // 1 to 64 bytes, from an offset of 16 bits
	hugeCopy // likewise of 32 bits, which we only read
)

const (
	minCopy, maxNearCopy, maxCopy = 4, 11, 64
	maxNearOffset, maxOffset      = 1<<11 - 1, 1<<16 - 1
	// maxInlineLiteral is the longest whose size is in its first byte.
	maxInlineLiteral = 60
)

// element takes stored bytes, and stands for size. Its offset is 0 if it is a literal.
type element struct{ stored, size, offset int }

// parseElement reads the first element of a block that is known to decode. It reports false for
// a copy from offset 0, which means something only to S2.
func parseElement(block []byte) (e element, ok bool) {
	var head [8]byte
	copy(head[:], block)
	upper, following := int(head[0]>>2), binary.LittleEndian.Uint64(head[:])>>8
	switch head[0] & 3 {
	case literal:
		extra := max(0, upper+1-maxInlineLiteral)
		if extra > 0 {
			upper = int(following & (1<<(8*extra) - 1))
		}
		return element{stored: 1 + extra + upper + 1, size: upper + 1}, true
	case nearCopy:
		e = element{2, minCopy + upper&7, upper>>3<<8 | int(head[1])}
	case farCopy:
		e = element{3, 1 + upper, int(uint16(following))}
	case hugeCopy:
		e = element{5, 1 + upper, int(uint32(following))}
	}
	return e, e.offset > 0
}

// appendLiteral takes at most 256 bytes.
func appendLiteral(dst, data []byte) []byte {
	switch {
	case len(data) == 0:
		return dst
	case len(data) <= maxInlineLiteral:
		return append(append(dst, byte(len(data)-1)<<2), data...)
	default:
		return append(append(dst, maxInlineLiteral<<2, byte(len(data)-1)), data...)
	}
}

func appendCopy(dst []byte, offset, size int) []byte {
	if minCopy <= size && size <= maxNearCopy && offset <= maxNearOffset {
		return append(dst, byte(offset>>8<<5|(size-minCopy)<<2|nearCopy), byte(offset))
	}
	return append(dst, byte((size-1)<<2|farCopy), byte(offset), byte(offset>>8))
}

// wide is the most that a short element takes.
const wide = 32

// shortForm is what an element's first byte says of it, in a shape that is used without branching.
type shortForm struct {
	stored, size, leastOffset uint8
	// offsets is how many offsets the form can have. It is 0 if the element is not short.
	offsets uint32
	// low and high pick, from the element's first four bytes, the offset's bits in the order of their weight.
	low, high uint32
}

var shortForms = func() (forms [256]shortForm) {
	for first := range forms {
		e, _ := parseElement([]byte{byte(first)})
		form := shortForm{stored: uint8(e.stored), size: uint8(e.size)}
		switch kind := first & 3; {
		case kind == nearCopy:
			form.leastOffset, form.offsets, form.low, form.high = 1, maxNearOffset, 0xff00, 0xe0
		case kind == farCopy:
			form.leastOffset, form.offsets, form.low = 1, maxOffset, 0xffff00
		case kind == literal && first>>2+2 <= wide:
			form.offsets = 1
		}
		forms[first] = form
	}
	return forms
}()

func (f *shortForm) offsetIn(head uint32) int { return int(head&f.low>>8 | head&f.high<<3) }

func (f *shortForm) withOffset(head uint32, offset int) uint32 {
	return head&^(f.low|f.high) | uint32(offset<<8)&f.low | uint32(offset>>3)&f.high
}
