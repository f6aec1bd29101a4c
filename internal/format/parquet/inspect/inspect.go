// Package inspect reads Parquet files for evidence, through arrow-go. It shares no decoder with
// the rewriter, so a fault in one cannot hide itself in the other.
package inspect

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"golang.org/x/sync/errgroup"

	"github.com/expunge-dev/expunge/internal/format"
)

// The sizes of a read. Remote storage charges for each.
const (
	localRead    = 256 << 10
	remoteRead   = 16 << 20
	maxPageBytes = 256 << 20
)

// read opens the file for use, and turns whatever goes wrong into an error that quotes none of it.
func read(ctx context.Context, src format.Source, use func(*file.Reader) error) error {
	watched := &format.Watched{Source: src}
	props := parquet.NewReaderProperties(nil)
	props.BufferedStreamEnabled, props.BufferSize = true, localRead
	props.MaxCompressedPageSize, props.MaxUncompressedPageSize = maxPageBytes, maxPageBytes
	if storage, ok := src.(interface{ Remote() bool }); ok && storage.Remote() {
		props.BufferSize = remoteRead
	}
	err := recovering(func() error {
		footer, err := Footer(watched)
		if err != nil {
			return err
		}
		reader, err := file.NewParquetReader(io.NewSectionReader(watched, 0, src.Size()), file.WithReadProps(props), file.WithMetadata(footer))
		if err != nil {
			return err
		}
		return use(reader)
	})
	_, worded := errors.AsType[*format.Unreadable](err)
	switch {
	case watched.Failure() != nil:
		return watched.Failure()
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case worded:
		return err
	default:
		return format.Unreadablef(format.RepairOrRemove, "its footer or an index is damaged")
	}
}

// maxPageValues is the rewriter's limit too. Some of arrow-go's decoders make room for all of a page's values.
const maxPageValues = 1 << 25

var errDamaged = errors.New("the file is damaged")

// recovering is needed because arrow-go panics on some damage.
func recovering(do func() error) error { return format.Survive(errDamaged, do) }

// slots bounds the row groups being read, in all files together.
var slots = make(chan struct{}, 2*runtime.GOMAXPROCS(0))

// Scan looks for people at format.Verify or format.Deep.
func Scan(ctx context.Context, src format.Source, query format.Query) (report *format.Report, err error) {
	err = read(ctx, src, func(reader *file.Reader) error {
		s := &scan{reader: reader, query: query, collector: format.NewCollector(query)}
		if err := s.resolveKeys(); err != nil {
			return err
		}
		rows, err := s.searchGroups(ctx)
		if err != nil {
			return err
		}
		s.searchMetadata()
		s.collector.Checked(format.KeyColumns, format.Dictionary, format.Statistics, format.FileMetadata)
		if query.Depth == format.Deep {
			s.collector.Checked(format.OtherColumns, format.OtherBytes)
			err = s.searchGaps(src)
		}
		report = s.collector.Report(rows)
		return err
	})
	return report, err
}

// scan is one search of one file.
type scan struct {
	reader *file.Reader
	query  format.Query
	keys   []*key

	mutex     sync.Mutex
	collector *format.Collector
}

func (s *scan) collect(add func(*format.Collector)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	add(s.collector)
}

func (s *scan) searchGroups(ctx context.Context) (rows int64, err error) {
	group, ctx := errgroup.WithContext(ctx)
	for index, described := range s.reader.MetaData().RowGroups {
		g := &rowGroup{scan: s, index: index, first: rows, rows: described.NumRows, matched: map[int64]bool{}}
		rows += g.rows
		slots <- struct{}{}
		group.Go(func() error {
			defer func() { <-slots }()
			return recovering(func() error { return g.search(ctx) })
		})
	}
	return rows, group.Wait()
}

// rowGroup is the search of one row group.
type rowGroup struct {
	*scan
	index       int
	first, rows int64
	matched     map[int64]bool // counted from first
}

func (g *rowGroup) search(ctx context.Context) error {
	for _, k := range g.keys {
		if err := g.searchKey(ctx, k); err != nil {
			return err
		}
	}
	if g.query.Depth != format.Deep {
		return nil
	}
	for _, c := range columnsOf(g.reader) {
		if err := g.searchText(ctx, c); err != nil {
			return err
		}
	}
	return nil
}
