package meta

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/expunge-dev/expunge/internal/store/vector"
)

// PuffinMagic starts and ends a Puffin file.
const PuffinMagic = "PFA1"

// The types of Blob that the specification defines.
const (
	ThetaSketch    = "apache-datasketches-theta-v1"
	DeletionVector = "deletion-vector-v1"
)

// Blob is one part of a Puffin file.
type Blob struct {
	Type       string            `json:"type"`
	Fields     []int             `json:"fields"`
	Snapshot   int64             `json:"snapshot-id"`
	Sequence   int64             `json:"sequence-number"`
	Offset     int64             `json:"offset"`
	Length     int64             `json:"length"`
	Codec      string            `json:"compression-codec,omitempty"`
	Properties map[string]string `json:"properties"`
}

// ReadPuffin returns the blobs that a Puffin file's footer lists.
func ReadPuffin(file []byte) ([]Blob, error) {
	const tail = 12 // the payload's size, the flags and the magic
	end := int64(len(file)) - tail
	if end < 0 || !bytes.HasSuffix(file, []byte(PuffinMagic)) {
		return nil, damaged("Puffin data")
	}
	size := int64(binary.LittleEndian.Uint32(file[end:]))
	payload := Blob{Offset: end - size, Length: size}
	if file[end+4]&1 != 0 {
		payload.Codec = "lz4"
	}
	text, err := payload.Content(file)
	var footer struct{ Blobs []Blob }
	if err != nil || json.Unmarshal(text, &footer) != nil {
		return nil, damaged("Puffin data")
	}
	return footer.Blobs, nil
}

// Content returns the blob's bytes, decompressed.
func (b Blob) Content(file []byte) ([]byte, error) {
	if b.Offset < 0 || b.Length < 0 || b.Length > int64(len(file))-b.Offset {
		return nil, damaged("Puffin data")
	}
	stored := file[b.Offset : b.Offset+b.Length]
	var plain io.Reader
	switch b.Codec {
	case "":
		return stored, nil
	case "lz4":
		plain = lz4.NewReader(bytes.NewReader(stored))
	case "zstd":
		decoder, err := zstd.NewReader(bytes.NewReader(stored), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		plain = decoder
	default:
		return nil, damaged("Puffin data")
	}
	content, err := io.ReadAll(io.LimitReader(plain, MaxFileBytes+1))
	if err != nil || len(content) > MaxFileBytes {
		return nil, damaged("Puffin data")
	}
	return content, nil
}

// ReadVector returns the positions in a deletion vector, which must have that many.
func ReadVector(blob []byte, count int64) ([]int64, error) {
	const magic, frame = "\xd1\xd3\x39\x64", 4 // the length before it, and the checksum after
	if len(blob) < 2*frame+len(magic) {
		return nil, damaged("deletion vector data")
	}
	body, checksum := blob[frame:len(blob)-frame], binary.BigEndian.Uint32(blob[len(blob)-frame:])
	if !bytes.HasPrefix(body, []byte(magic)) || crc32.ChecksumIEEE(body) != checksum {
		return nil, damaged("deletion vector data")
	}
	return vector.Positions(body[len(magic):], count)
}

// ReferencedFile is the property in which a deletion vector names its data file.
const ReferencedFile = "referenced-data-file"

// WriteVector returns a Puffin file of one deletion vector, which starts right after the magic.
func WriteVector(blob []byte, dataFile string, count int64) ([]byte, error) {
	const positionID = 2147483645
	footer, err := json.Marshal(map[string][]Blob{"blobs": {{
		Type: DeletionVector, Fields: []int{positionID}, Snapshot: -1, Sequence: -1, Offset: int64(len(PuffinMagic)), Length: int64(len(blob)),
		Properties: map[string]string{ReferencedFile: dataFile, "cardinality": strconv.FormatInt(count, 10)},
	}}})
	magic, noFlags := []byte(PuffinMagic), make([]byte, 4)
	return slices.Concat(magic, blob, magic, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), noFlags, magic), err
}
