package hudi_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/expunge-dev/expunge/internal/store/hudi/bloom"
	"github.com/expunge-dev/expunge/internal/store/hudi/hfile"
	"github.com/expunge-dev/expunge/internal/store/hudi/logfile"
	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

func FuzzLog(f *testing.F) {
	type record struct{ Key string }
	tb := &table{clock: 20260101000000010}
	log := slices.Concat(avroBlock(tb, logfile.Avro, map[int]string{}, record{"a"}), tb.deletion(7, "a", "b"),
		tb.block(logfile.Command, map[int]string{targetEntry: "1"}, nil))
	read := func(log []byte) error {
		return logfile.Read(bytes.NewReader(log), func(b logfile.Block) (err error) {
			switch b.Type {
			case logfile.Delete:
				_, err = b.Deletions()
			case logfile.Avro, logfile.Change:
				_, err = b.Container()
			}
			return err
		})
	}
	check(read(log))
	for _, input := range fuzztest.Damaged(log, 50) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		// Each of up to 64 faults starts a search for the next block, with a buffer of its own.
		fuzztest.Within(t, 8*fuzztest.MiB+1024*len(log), func() { fuzztest.Readable(t, read(log)) })
	})
}

// hfileBlocks returns a data block and the file info, and where the info starts.
func hfileBlocks(zipped bool) (blocks []byte, info int) {
	add := func(magic string, content []byte) {
		stored := content
		if zipped {
			var out bytes.Buffer
			zipper := gzip.NewWriter(&out)
			must(zipper.Write(content))
			check(zipper.Close())
			stored = out.Bytes()
		}
		header := append(be32(be32([]byte(magic), len(stored)), len(content)), make([]byte, 13)...)
		blocks = slices.Concat(blocks, be32(header, 33+len(stored)), stored)
	}
	add("DATABLK*", append(be32(be32(nil, 5), 5), "\x00\x03keyvalue"...))
	info = len(blocks)
	add("FILEINF2", []byte("PBUF\x08\x0a\x06\x0a\x01k\x12\x01v"))
	return blocks, info
}

func FuzzHFile(f *testing.F) {
	// The trailer's padding is left out of the input, or most changes would fall in it.
	read := func(blocks, fields []byte) (cells int, err error) {
		trailer := make([]byte, 4096)
		copy(trailer, protowire.AppendBytes([]byte(`TRABLK"$`), fields))
		trailer[len(trailer)-1] = 3
		file, err := hfile.Open(bytes.NewReader(slices.Concat(blocks, trailer)))
		if err == nil {
			err = file.Cells(func(_, _ []byte) error { cells++; return nil })
		}
		return cells, err
	}
	for codec, zipped := range map[byte]bool{1: true, 2: false} {
		blocks, info := hfileBlocks(zipped)
		fields := []byte{2 << 3, byte(info), 12 << 3, codec}
		if must(read(blocks, fields)) != 1 {
			f.Fatal("the seed has no cell")
		}
		for _, input := range fuzztest.Damaged(blocks, 25) {
			f.Add(input, fields)
		}
	}
	f.Fuzz(func(t *testing.T, blocks, fields []byte) {
		// Deflate expands at most 1,032 times, into a buffer that grows.
		fuzztest.Within(t, fuzztest.MiB+8192*len(blocks)+100*len(fields), func() {
			_, err := read(blocks, fields)
			fuzztest.Readable(t, err)
		})
	})
}

func FuzzBloom(f *testing.F) {
	simple := append(be32(append(be32(be32(nil, -1), 3), 1), 12), 0xff, 0x0f)
	for _, input := range fuzztest.Damaged(simple, 20) {
		f.Add(input, "SIMPLE")
	}
	f.Add(slices.Concat(simple[:13], make([]byte, 12), simple, simple), "DYNAMIC_V0")
	f.Fuzz(func(t *testing.T, raw []byte, typ string) {
		fuzztest.Within(t, fuzztest.MiB+100*len(raw), func() {
			if filter, ok := bloom.Parse(typ, base64.StdEncoding.EncodeToString(raw)); ok {
				_, _ = filter.Has("key"), filter.FalsePositiveRate()
			}
		})
	})
}
