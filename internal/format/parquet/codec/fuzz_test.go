package codec

import (
	"bytes"
	"testing"

	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

// FuzzDecode holds that a page is refused, or survives being compressed again.
func FuzzDecode(f *testing.F) {
	page := bytes.Repeat([]byte("a page of values "), 20)
	for _, c := range []Codec{None, Snappy, Gzip, Brotli, LZ4, Zstd, LZ4Raw} {
		stored, err := c.Append(nil, page)
		if err != nil {
			f.Fatal(err)
		}
		for _, input := range fuzztest.Damaged(stored, 5) {
			f.Add(input, uint8(c), uint16(len(page)))
		}
	}
	f.Fuzz(func(t *testing.T, stored []byte, number uint8, size uint16) {
		page, again := make([]byte, size), make([]byte, size)
		var c Codec
		var err error
		// Brotli's window may be 16 MiB, whatever the page's size.
		fuzztest.Within(t, 64*fuzztest.MiB, func() { c, err = Codec(number%8).Decode(page, stored) })
		if err != nil || size == 0 {
			return
		}
		if stored, err = c.Append(nil, page); err == nil {
			_, err = c.Decode(again, stored)
		}
		if err != nil || !bytes.Equal(page, again) {
			t.Fatalf("the page does not come back: %v", err)
		}
	})
}
