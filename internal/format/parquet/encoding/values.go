// Package encoding reads and writes the values and levels of Parquet pages.
//
// Whatever their encoding, values are held as PLAIN lays them out, so that the commonest
// pages need no decoding and lose a row by moving bytes.
package encoding

import (
	"encoding/binary"
	"errors"
	"slices"
)

// MaxBytes is the most that a page may take, compressed, decompressed or decoded.
const MaxBytes = 256 << 20

var (
	errDamaged  = errors.New("a page's values or levels are damaged")
	errTooLarge = errors.New("a page decodes to more than the limit of 256 MiB")
)

// Type is a physical type, numbered as in a file's footer.
type Type int64

// The physical types.
const (
	Boolean Type = iota
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

// Values is a run of non-null values. A boolean takes a byte.
type Values struct {
	// Width is the size of each value, or 0 for byte arrays, which each follow their length.
	Width int
	Data  []byte
	ends  []uint32 // of byte arrays
}

// Reset empties v for values of a width, which will be appended to buf.
func (v *Values) Reset(width int, buf []byte) { *v = Values{width, buf[:0], v.ends[:0]} }

// Len is the number of values.
func (v *Values) Len() int {
	if v.Width == 0 {
		return len(v.ends)
	}
	return len(v.Data) / v.Width
}

// Start returns where in Data a value starts, or the last ends.
func (v *Values) Start(i int) int {
	if v.Width > 0 || i == 0 {
		return i * v.Width
	}
	return int(v.ends[i-1])
}

// At returns a value's bytes, without its length.
func (v *Values) At(i int) []byte {
	if v.Width == 0 {
		return v.Data[v.Start(i)+4 : v.ends[i]]
	}
	return v.Data[i*v.Width : (i+1)*v.Width]
}

// Append adds a value.
func (v *Values) Append(value []byte) {
	if v.Width == 0 {
		v.Data = binary.LittleEndian.AppendUint32(v.Data, uint32(len(value)))
		v.ends = append(v.ends, uint32(len(v.Data)+len(value)))
	}
	v.Data = append(v.Data, value...)
}

// Span is the positions from From up to, and not including, To.
type Span struct{ From, To int }

// AppendSpan adds some values of the same width.
func (v *Values) AppendSpan(from *Values, span Span) {
	start := from.Start(span.From)
	for i := span.From; v.Width == 0 && i < span.To; i++ {
		v.ends = append(v.ends, uint32(len(v.Data)-start)+from.ends[i])
	}
	v.Data = append(v.Data, from.Data[start:from.Start(span.To)]...)
}

// Cut removes ascending spans from s, in place.
func Cut[T any](s []T, spans []Span) []T {
	return cut(s, spans, func(i int) int { return i })
}

func cut[T any](s []T, spans []Span, position func(int) int) []T {
	if len(spans) == 0 {
		return s
	}
	n := position(spans[0].From)
	for i, span := range spans {
		next := len(s)
		if i+1 < len(spans) {
			next = position(spans[i+1].From)
		}
		n += copy(s[n:], s[position(span.To):next])
	}
	return s[:n]
}

// Cut removes ascending spans of values, in place.
func (v *Values) Cut(spans []Span) {
	v.Data = cut(v.Data, spans, v.Start)
	if v.Width > 0 {
		return
	}
	ends, removed := v.ends, uint32(0)
	for i, span := range spans {
		// The end before this span has been moved already, and the span's own has not.
		if span.To > span.From {
			removed = ends[span.To-1] - uint32(v.Start(span.From))
			ends[span.To-1] -= removed
		}
		kept := ends[span.To:]
		if i+1 < len(spans) {
			kept = ends[span.To:spans[i+1].From]
		}
		for j := range kept {
			kept[j] -= removed
		}
	}
	v.ends = Cut(ends, spans)
}

// view makes v the first n values of PLAIN data, without copying them.
func (v *Values) view(data []byte, n int) error {
	if n > len(data) || n*v.Width > len(data) {
		return errDamaged
	}
	if v.Width > 0 {
		v.Data = data[:n*v.Width]
		return nil
	}
	ends, at := Resize(v.ends, n), 0
	for i := range ends {
		if at > len(data)-4 {
			return errDamaged
		}
		at += 4 + int(binary.LittleEndian.Uint32(data[at:at+4]))
		ends[i] = uint32(at)
	}
	if at > len(data) {
		return errDamaged
	}
	v.Data, v.ends = data[:at], ends
	return nil
}

// slack is spare capacity for routines that work in whole words or groups.
const slack = 64

// Resize returns n elements of undefined content, in s if it has room.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n+slack)[:n] }
