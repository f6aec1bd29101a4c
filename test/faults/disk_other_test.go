//go:build !(linux && amd64)

package faults

import "testing"

func (w *world) breakDisk(t *testing.T, _ *trap) ending {
	t.Skip("system calls are failed only on Linux on x86-64")
	return ending{}
}
