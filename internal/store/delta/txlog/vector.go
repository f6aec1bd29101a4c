package txlog

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/google/uuid"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store/vector"
)

const (
	vectorMagic = 1681511377
	encodedUUID = 20 // characters of Z85
	z85Digits   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
)

var errMissingVector = format.Unreadablef("restore the deletion vector from a backup", "its deletion vector is missing")

// Location returns the file that has the vector, or "" if there is none.
func (v *Vector) Location(root string) string {
	switch {
	case v == nil:
	case v.StorageType == "p":
		return Locate(root, v.PathOrInlineDV)
	case v.StorageType == "u" && len(v.PathOrInlineDV) >= encodedUUID:
		cut := len(v.PathOrInlineDV) - encodedUUID
		if id, err := uuid.FromBytes(decodeZ85(v.PathOrInlineDV[cut:])); err == nil {
			return blob.Join(blob.Join(root, v.PathOrInlineDV[:cut]), "deletion_vector_"+id.String()+".bin")
		}
	}
	return ""
}

// Hidden returns the ascending positions that a vector removes from a file of that many rows.
func (r *Reader) Hidden(ctx context.Context, v *Vector, rows int64) ([]int64, error) {
	if v == nil {
		return nil, nil
	}
	data, err := r.vectorData(ctx, v)
	if err != nil {
		return nil, err
	}
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != vectorMagic || v.Cardinality > rows {
		return nil, vector.ErrDamaged
	}
	positions, err := vector.Positions(data[4:], v.Cardinality)
	if len(positions) > 0 && positions[len(positions)-1] >= rows {
		return nil, vector.ErrDamaged
	}
	return positions, err
}

func (r *Reader) vectorData(ctx context.Context, v *Vector) ([]byte, error) {
	location := v.Location(r.Root)
	if location == "" {
		data := decodeZ85(v.PathOrInlineDV)
		if v.StorageType != "i" || v.SizeInBytes < 0 || v.SizeInBytes > int64(len(data)) {
			return nil, vector.ErrDamaged
		}
		return data[:v.SizeInBytes], nil
	}
	if !blob.IsRemote(location) && !strings.HasPrefix(location, "/") {
		return nil, errMissingVector
	}
	src, err := r.Storage.Open(ctx, blob.Object{Location: location})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMissingVector
	}
	if err != nil {
		return nil, err
	}
	defer src.Close()
	var offset int64
	if v.Offset != nil {
		offset = *v.Offset
	}
	if offset < 0 || offset > src.Size() || v.SizeInBytes < 0 || v.SizeInBytes > src.Size()-offset-8 {
		return nil, vector.ErrDamaged
	}
	framed := make([]byte, v.SizeInBytes+8)
	if _, err := io.ReadFull(io.NewSectionReader(src, offset, int64(len(framed))), framed); err != nil {
		return nil, err
	}
	data := framed[4 : len(framed)-4]
	if int64(binary.BigEndian.Uint32(framed)) != v.SizeInBytes || binary.BigEndian.Uint32(framed[len(framed)-4:]) != crc32.ChecksumIEEE(data) {
		return nil, vector.ErrDamaged
	}
	return data, nil
}

// decodeZ85 returns nil for text that is not Z85.
func decodeZ85(text string) (data []byte) {
	if len(text)%5 != 0 {
		return nil
	}
	var word uint32
	for i := range len(text) {
		digit := strings.IndexByte(z85Digits, text[i])
		if digit < 0 {
			return nil
		}
		if word = word*85 + uint32(digit); i%5 == 4 {
			data, word = binary.BigEndian.AppendUint32(data, word), 0
		}
	}
	return data
}
