// Package datafile reads what Iceberg needs from data and delete files beyond a search: whole
// columns by field id, to apply deletes, and the metrics that a manifest records.
package datafile

import (
	"cmp"
	"errors"
	"io"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
)

// The first bytes of the files that tables keep rows in.
const (
	ParquetMagic = "PAR1"
	AvroMagic    = "Obj\x01"
	ORCMagic     = "ORC"
)

// Magic returns the first four bytes of a file, or all of a shorter one.
func Magic(src format.Source) (string, error) {
	head := make([]byte, min(4, src.Size()))
	_, err := io.ReadFull(io.NewSectionReader(src, 0, src.Size()), head)
	return string(head), err
}

type file interface {
	hasIDs() bool
	// columns returns nil for a column that the file lacks.
	columns(ids []int, mapping meta.Mapping) ([][]meta.Datum, error)
}

// HasIDs reports whether a file gives its columns field ids. One that does not is read by a name mapping.
func HasIDs(src format.Source) (has bool, err error) {
	err = use(src, func(f file) error {
		has = f.hasIDs()
		return nil
	})
	return has, err
}

// Columns returns every value of some columns that are in no list or map. A column that the file
// lacks is nil, and no other is.
func Columns(src format.Source, ids []int, mapping meta.Mapping) (columns [][]meta.Datum, err error) {
	err = use(src, func(f file) error {
		columns, err = f.columns(ids, mapping)
		return err
	})
	return columns, err
}

var errDamaged = format.Unreadablef(format.RepairOrRemove, "its columns cannot be decoded as Parquet or Avro")

// use tells storage's errors from the decoders', which may quote values, and which panic on some damage.
func use(src format.Source, read func(file) error) error {
	magic, err := Magic(src)
	if err != nil {
		return err
	}
	watched := &format.Watched{Source: src}
	err = format.Survive(errDamaged, func() (err error) {
		var f file
		if whole := io.NewSectionReader(watched, 0, src.Size()); magic == AvroMagic {
			f, err = openAvro(whole)
		} else {
			f, err = openParquet(whole)
		}
		if err != nil {
			return err
		}
		return read(f)
	})
	if _, explained := errors.AsType[*format.Unreadable](err); err == nil || explained && watched.Failure() == nil {
		return err
	}
	return cmp.Or(watched.Failure(), errDamaged)
}
