// Package codec compresses and decompresses Parquet pages. All of it is safe for concurrent use.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// Codec is a compression codec, numbered as in a file's footer.
type Codec int64

// The supported codecs. LZO, which is 3, is not one.
const (
	None   Codec = 0
	Snappy Codec = 1
	Gzip   Codec = 2
	Brotli Codec = 4
	LZ4    Codec = 5
	Zstd   Codec = 6
	LZ4Raw Codec = 7
)

// errDamaged replaces the libraries' errors, which may quote data.
var errDamaged = errors.New("a page does not decompress to its stated size")

// Decode fills dst exactly from src. It returns the codec that compresses in the same way,
// which is LZ4Raw for a page that claims LZ4 and lacks Hadoop's frames.
func (c Codec) Decode(dst, src []byte) (Codec, error) {
	var ok bool
	switch {
	case len(dst) == 0 && len(src) == 0:
		ok = true
	case c == None:
		ok = len(src) == len(dst)
		copy(dst, src)
	case c == Snappy:
		if n, err := s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
			ok = err == nil
		}
	case c == Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		ok = r.Reset(bytes.NewReader(src)) == nil && readExactly(dst, r)
		gzipReaders.Put(r)
	case c == Brotli:
		ok = readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	case c == Zstd:
		// Spare capacity lets the decoder copy in whole words, and the limit on it stops a bomb.
		out, err := zstdDecoder().DecodeAll(src, dst[:0])
		ok = err == nil && len(out) == len(dst)
	case c == LZ4 && decodeHadoop(dst, src):
		ok = true
	case c == LZ4 || c == LZ4Raw:
		n, valid := decodeLZ4(dst, src)
		c, ok = LZ4Raw, valid && n == len(dst)
	default:
		return c, c.unsupported()
	}
	if !ok {
		return c, errDamaged
	}
	return c, nil
}

// Append appends src, compressed, to dst.
func (c Codec) Append(dst, src []byte) ([]byte, error) {
	switch c {
	case None:
		return append(dst, src...), nil
	case Snappy:
		return appendSnappy(dst, src), nil
	case Gzip:
		return appendStream(&gzipWriters, dst, src)
	case Brotli:
		return appendStream(&brotliWriters, dst, src)
	case Zstd:
		return zstdEncoder().EncodeAll(src, dst), nil
	case LZ4:
		return appendHadoop(dst, src)
	case LZ4Raw:
		return appendLZ4(dst, src)
	default:
		return nil, c.unsupported()
	}
}

// appendSnappy does without s2's encoder, which passes over short matches and leaves ids and times a fifth larger.
func appendSnappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, snappy.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(snappy.Encode(dst[len(dst):cap(dst)], src))]
}

func (c Codec) unsupported() error { return fmt.Errorf("compression codec %d is not supported", c) }

// The constructors fail only on bad options, and these are constant.
var (
	gzipReaders   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters   = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	brotliWriters = sync.Pool{New: func() any { return brotli.NewWriter(nil) }}

	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
		return e
	})
)

func readExactly(dst []byte, r io.Reader) bool {
	if _, err := io.ReadFull(r, dst); err != nil {
		return false
	}
	_, err := io.ReadFull(r, make([]byte, 1))
	return errors.Is(err, io.EOF)
}

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func appendStream(writers *sync.Pool, dst, src []byte) ([]byte, error) {
	w, out := writers.Get().(streamWriter), bytes.NewBuffer(dst)
	defer writers.Put(w)
	w.Reset(out)
	_, err := w.Write(src)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}
