package faults

import (
	"cmp"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/expunge-dev/expunge/internal/testenv/seaweed"
)

// bucket keeps versions, on a real server.
type bucket struct {
	*seaweed.Server
	name string
}

func newBucket(t *testing.T) *bucket {
	server := seaweed.Start(t)
	server.Setenv(t)
	return &bucket{server, server.VersionedBucket(t)}
}

func (b *bucket) list(t *testing.T) *s3.ListObjectVersionsOutput {
	listed, err := b.Client.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: &b.name})
	check(t, err)
	return listed
}

// upload leaves the bucket with the home's table, and nothing else.
func (b *bucket) upload(t *testing.T, home string) {
	remove := func(key, version *string) {
		_, err := b.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &b.name, Key: key, VersionId: version})
		check(t, err)
	}
	listed := b.list(t)
	for _, version := range listed.Versions {
		remove(version.Key, version.VersionId)
	}
	for _, marker := range listed.DeleteMarkers {
		remove(marker.Key, marker.VersionId)
	}
	check(t, fs.WalkDir(os.DirFS(home), "t", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(home, key))
		if err == nil {
			defer file.Close()
			_, err = b.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: file})
		}
		return err
	}))
}

// download copies the table into the home, and its old versions and delete markers beside it.
func (w *world) download(t *testing.T) {
	check(t, cmp.Or(os.RemoveAll(filepath.Join(w.home, "t")), os.RemoveAll(filepath.Join(w.home, "old"))))
	listed := w.bucket.list(t)
	for _, marker := range listed.DeleteMarkers {
		w.write(t, path.Join("old", *marker.VersionId, *marker.Key), "")
	}
	for _, version := range listed.Versions {
		object, err := w.bucket.Client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &w.bucket.name, Key: version.Key, VersionId: version.VersionId})
		check(t, err)
		content, err := io.ReadAll(object.Body)
		check(t, cmp.Or(err, object.Body.Close()))
		name := *version.Key
		if !*version.IsLatest {
			name = path.Join("old", *version.VersionId, name)
		}
		w.write(t, name, string(content))
	}
}

// breakS3 runs the deletion through a proxy that fails its requests.
func (w *world) breakS3(t *testing.T, trap *trap) ending {
	return w.launch(t, func(command *exec.Cmd) (int, error) {
		started := make(chan struct{})
		proxy := w.bucket.Proxy(t, func(answer http.ResponseWriter, r *http.Request, server http.Handler) {
			effect := trap.read("bucket")
			if r.Method != http.MethodGet && r.Method != http.MethodHead {
				effect = trap.change("bucket", strings.ToLower(r.Method))
			}
			if effect == pass {
				server.ServeHTTP(answer, r)
				return
			}
			if effect != before {
				server.ServeHTTP(httptest.NewRecorder(), r)
			}
			if <-started; effect == kill {
				_ = command.Process.Kill()
			}
			http.Error(answer, "<Error><Code>InternalError</Code></Error>", http.StatusInternalServerError)
		})
		// A second attempt meets what the first did. Without one, an outage takes no time.
		attempts := "2"
		if trap.effect == before || trap.effect == outage {
			attempts = "1"
		}
		command.Env = append(command.Env, "AWS_ENDPOINT_URL_S3="+*proxy.BaseEndpoint, "AWS_MAX_ATTEMPTS="+attempts)
		if err := command.Start(); err != nil {
			return 0, err
		}
		close(started)
		return wait(command)
	})
}
