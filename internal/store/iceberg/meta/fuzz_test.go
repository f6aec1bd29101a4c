package meta

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

func FuzzPuffin(f *testing.F) {
	bitmap, _ := roaring64.BitmapOf(3, 4).ToBytes()
	body := append([]byte("\xd1\xd3\x39\x64"), bitmap...)
	blob := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
	file, _ := WriteVector(blob, "a.parquet", 2)
	read := func(t testing.TB, file []byte) (rows []int64) {
		blobs, err := ReadPuffin(file)
		fuzztest.Readable(t, err)
		for _, blob := range blobs {
			content, err := blob.Content(file)
			if fuzztest.Readable(t, err) {
				rows, err = ReadVector(content, 2)
				fuzztest.Readable(t, err)
			}
		}
		return rows
	}
	if rows := read(f, file); len(rows) != 2 {
		f.Fatalf("the seed hides %v", rows)
	}
	for _, input := range fuzztest.Damaged(file, 30) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		fuzztest.Within(t, 64*fuzztest.MiB+4096*len(file), func() { read(t, file) })
	})
}
