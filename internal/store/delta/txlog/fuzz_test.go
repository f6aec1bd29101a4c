package txlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"math"
	"testing"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

const seedCommit = `{"commitInfo":{"inCommitTimestamp":1,"txnId":"t"}}
{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],"writerFeatures":["deletionVectors","rowTracking"]}}
{"metaData":{"id":"i","format":{"provider":"parquet"},"partitionColumns":["p"],"configuration":{"delta.columnMapping.mode":"name","delta.logRetentionDuration":"interval 2 days"},
"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"p\",\"type\":\"long\",\"metadata\":{\"delta.columnMapping.id\":1,\"delta.columnMapping.physicalName\":\"c\"}},{\"name\":\"m\",\"type\":{\"type\":\"map\",\"keyType\":\"string\",\"valueType\":{\"type\":\"array\",\"elementType\":\"long\"}}}]}"}}
{"add":{"path":"p=1/a%20b","partitionValues":{"c":"1"},"size":9,"stats":"{\"numRecords\":2,\"minValues\":{\"m\":{\"key\":\"a\"}}}","deletionVector":{"storageType":"i","pathOrInlineDv":"00000","sizeInBytes":4,"cardinality":1}}}
{"remove":{"path":"s3://b/../c","deletionTimestamp":5}}
{"txn":{"appId":"a","version":1}}
{"domainMetadata":{"domain":"delta.rowTracking","configuration":"{\"rowIdHighWaterMark\":1}"}}
`

// everywhere is storage in which every object has the same content.
type everywhere struct {
	blob.Storage
	content []byte
}

type openObject struct {
	*bytes.Reader
	io.Closer
}

func (e everywhere) Open(context.Context, blob.Object) (blob.Reader, error) {
	return openObject{bytes.NewReader(e.content), io.NopCloser(nil)}, nil
}

// replay does with a file of the log all that an erasure would, short of writing.
func replay(t *testing.T, content []byte) {
	reader := &Reader{Storage: everywhere{content: content}, Root: "/t"}
	actions, err := reader.Actions(t.Context(), blob.Object{})
	if !fuzztest.Readable(t, err) {
		return
	}
	s := newSnapshot(reader)
	if s.apply(actions); s.Metadata == nil || s.Protocol == nil {
		return
	}
	schema, err := s.Metadata.Schema()
	if err != nil {
		return
	}
	for _, file := range s.Live {
		file.Vector.Location(reader.Root)
		stats := ParseStats(file.Stats)
		for _, column := range schema.Columns() {
			stats.Min.Get(column.Physical)
		}
	}
	_, _ = s.render(t.Context(), CommitInfo{}, actions)
	_ = WriteCheckpoint(io.Discard, s.Checkpoint(func(string) bool { return false }))
}

func FuzzCommit(f *testing.F) {
	for _, input := range fuzztest.Damaged([]byte(seedCommit), 30) {
		f.Add(input)
	}
	f.Add([]byte(`{"allFiles":[{"path":"a"},null],"numFiles":1}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		fuzztest.Within(t, 16*fuzztest.MiB+4096*len(content), func() {
			replay(t, content)
			_, err := ChecksumActions(content)
			fuzztest.Readable(t, err)
		})
	})
}

func FuzzCheckpoint(f *testing.F) {
	var actions []Action
	var checkpoint bytes.Buffer
	err := visitJSON([]byte(seedCommit), func(a Action) { actions = append(actions, a) })
	if err != nil || WriteCheckpoint(&checkpoint, actions[1:]) != nil || visitParquet(f.Context(), checkpoint.Bytes(), func(Action) {}) != nil {
		f.Fatal("the seed is not a checkpoint")
	}
	for _, input := range fuzztest.Damaged(checkpoint.Bytes(), 30) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		fuzztest.Within(t, fuzztest.ParquetBound, func() { replay(t, content) })
	})
}

// FuzzVector tries a vector's description and its frame. Package vector has the bitmap's fuzzer.
func FuzzVector(f *testing.F) {
	const rowFive = "\xd1\xd3\x39\x64" + "\x01\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x3a\x30\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x10\x00\x00\x00\x05\x00"
	file := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(rowFive))), rowFive...)
	file = binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE([]byte(rowFive)))
	hidden := func(description, file []byte) (rows []int64, err error) {
		var v *Vector
		if json.Unmarshal(description, &v) != nil || v != nil && v.Cardinality > math.MaxUint16 {
			return nil, nil //nolint:nilerr // such a description never reaches the reader
		}
		return (&Reader{Storage: everywhere{content: file}, Root: "/t"}).Hidden(context.Background(), v, math.MaxInt64)
	}
	stored := []byte(`{"storageType":"u","pathOrInlineDv":"ab00000111112222233333","offset":1,"sizeInBytes":34,"cardinality":1}`)
	if rows, err := hidden(stored, file); len(rows) != 1 || rows[0] != 5 {
		f.Fatalf("the seed hides %v: %v", rows, err)
	}
	for _, input := range fuzztest.Damaged(file, 20) {
		f.Add(stored, input)
	}
	f.Add([]byte(`{"storageType":"i","pathOrInlineDv":"^Bg9^0rr91","sizeInBytes":8}`), file)
	f.Add([]byte(`{"storageType":"p","pathOrInlineDv":"/v","offset":9223372036854775807,"sizeInBytes":9000000000}`), []byte{})
	f.Fuzz(func(t *testing.T, description, file []byte) {
		fuzztest.Within(t, 4*fuzztest.MiB+100*(len(description)+len(file)), func() {
			_, err := hidden(description, file)
			fuzztest.Readable(t, err)
		})
	})
}
