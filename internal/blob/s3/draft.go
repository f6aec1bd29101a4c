package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/expunge-dev/expunge/internal/blob"
)

const (
	firstPartSize = 8 << 20
	// Parts double in size this often, so that S3's maxParts hold 484 GiB.
	partsPerSize  = 2000
	maxParts      = 10000
	partsInFlight = 3
	abortTimeout  = time.Minute
)

// draft is an object that is being written. It holds the part that is filling, and those in flight.
type draft struct {
	*bucket
	key                  string
	ifMatch, ifNoneMatch *string
	attributes           option

	ctx      context.Context // ends when a part fails
	senders  *errgroup.Group
	spare    chan []byte
	buffer   []byte
	size     int64
	parts    []*part
	uploadID string // while there is an upload to complete or abort
	err      error
}

type part struct {
	size int
	sum  string
	etag *string
}

func digest(content []byte) string {
	sum := md5.Sum(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// begin returns the function that ends the draft, and aborts its upload unless that was completed.
func (d *draft) begin(ctx context.Context) (end func()) {
	sending, cancel := context.WithCancel(ctx)
	d.senders, d.ctx = errgroup.WithContext(sending)
	d.senders.SetLimit(partsInFlight)
	d.spare = make(chan []byte, partsInFlight+1)
	return func() {
		defer cancel()
		_ = d.senders.Wait() // a part that arrived after the abort would be kept
		if d.uploadID != "" {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			_ = d.abort(ctx, d.key, d.uploadID) // failing that, it is listed, and a purge aborts it
		}
	}
}

func (d *draft) Write(p []byte) (written int, err error) {
	for written < len(p) && d.err == nil {
		room := firstPartSize<<(len(d.parts)/partsPerSize) - len(d.buffer)
		if room == 0 {
			d.err = d.sendPart()
			continue
		}
		n := min(room, len(p)-written)
		d.buffer = append(d.buffer, p[written:][:n]...)
		written, d.size = written+n, d.size+int64(n)
	}
	return written, d.err
}

// sendPart starts to upload the buffer, and takes another.
func (d *draft) sendPart() error {
	if d.ctx.Err() != nil {
		return cmp.Or(d.senders.Wait(), d.ctx.Err())
	}
	if len(d.parts) == maxParts {
		return &blob.Protected{Cause: "it is over the limit of 484 GiB for an object", Remedy: "split it into smaller files"}
	}
	if d.uploadID == "" {
		out, err := call(d.ctx, d.bucket, d.client.CreateMultipartUpload, &sdk.CreateMultipartUploadInput{Bucket: &d.name, Key: &d.key}, d.attributes)
		if err != nil {
			return err
		}
		d.uploadID = aws.ToString(out.UploadId)
		upload := d.object(d.key, nil, nil, out.UploadId)
		upload.State, upload.Version = blob.Upload, d.uploadID
		if err := blob.NoteUpload(d.ctx, upload); err != nil {
			return err
		}
	}
	content, p := d.buffer, &part{size: len(d.buffer)}
	d.parts = append(d.parts, p)
	input := &sdk.UploadPartInput{Bucket: &d.name, Key: &d.key, UploadId: new(d.uploadID), PartNumber: new(int32(len(d.parts))), ContentMD5: &p.sum}
	d.senders.Go(func() error {
		p.sum = digest(content)
		attempts := 0
		return d.retry(d.ctx, func(inRegion option) error {
			attempts++
			input.Body = bytes.NewReader(content)
			out, err := d.client.UploadPart(d.ctx, input, inRegion)
			if err != nil {
				return explain(err)
			}
			if p.etag = out.ETag; attempts == 1 { // the transport may still be reading for an attempt that failed
				d.spare <- content[:0]
			}
			return nil
		})
	})
	select {
	case d.buffer = <-d.spare:
	default:
		d.buffer = make([]byte, 0, len(content))
	}
	return nil
}

// flush sends the last part, and waits for them all.
func (d *draft) flush() error {
	if d.err == nil {
		d.err = d.sendPart()
	}
	return cmp.Or(d.senders.Wait(), d.err)
}

func (d *draft) complete(ctx context.Context, inRegion option) (etag, version *string, err error) {
	parts := make([]types.CompletedPart, len(d.parts))
	for i, p := range d.parts {
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: p.etag}
	}
	out, err := d.client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
		Bucket: &d.name, Key: &d.key, IfMatch: d.ifMatch, IfNoneMatch: d.ifNoneMatch,
		UploadId: &d.uploadID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	}, inRegion)
	if err != nil {
		return nil, nil, err
	}
	return out.ETag, out.VersionId, nil
}
