package blob

import "context"

type uploadNote struct{}

// NotingUploads has note told of each Upload that a write starts, before it has any content, so
// that another process can delete it if this one is killed. If note fails, so does the write.
func NotingUploads(ctx context.Context, note func(Object) error) context.Context {
	return context.WithValue(ctx, uploadNote{}, note)
}

// NoteUpload is for a storage to call.
func NoteUpload(ctx context.Context, upload Object) error {
	if note, ok := ctx.Value(uploadNote{}).(func(Object) error); ok {
		return note(upload)
	}
	return nil
}
