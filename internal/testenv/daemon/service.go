package daemon

import (
	"bytes"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// FilesWith lists the files below a folder that have the text. A running server may remove some meanwhile.
func FilesWith(t testing.TB, dir, text string) (files []string) {
	t.Helper()
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if content != nil && bytes.Contains(content, []byte(text)) {
			files = append(files, entry.Name())
		}
		if os.IsNotExist(err) && path != dir {
			return nil
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// Silent returns an address on loopback that takes connections, and never answers.
func Silent(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}
