package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// breakDisk runs the deletion as a debugger would, and fails its system calls on the files in its home.
func (w *world) breakDisk(t *testing.T, trap *trap) ending {
	return w.launch(t, (&tracer{home: w.home, trap: trap, failing: map[int]bool{}, lastWritten: map[string]string{}}).run)
}

type tracer struct {
	home string
	trap *trap
	pid  int
	// failing has the threads that are inside a call which must report an error.
	failing map[int]bool
	// lastWritten has, for each place, the file that its last change wrote to.
	lastWritten map[string]string
}

func (tr *tracer) run(command *exec.Cmd) (int, error) {
	runtime.LockOSThread() // only the thread that started a process may trace it
	defer runtime.UnlockOSThread()
	command.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := command.Start(); err != nil {
		return 0, err
	}
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	tr.pid = command.Process.Pid
	for first := true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-tr.pid, &status, unix.WALL, nil)
		signal := 0
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
		case !status.Stopped() && thread == tr.pid:
			return status.ExitStatus(), nil
		case !status.Stopped():
			continue
		case first:
			err = unix.PtraceSetOptions(thread, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL)
		case status.StopSignal() == unix.SIGTRAP|0x80:
			err = tr.atCall(thread)
		case status.StopSignal() != unix.SIGTRAP && status.StopSignal() != unix.SIGSTOP: // those two announce a new thread
			signal = int(status.StopSignal())
		}
		if err == nil {
			err = unix.PtraceSyscall(thread, signal)
		}
		if err != nil && !errors.Is(err, unix.ESRCH) { // a thread may be killed while it is stopped
			return 0, err
		}
	}
}

func failure(errno unix.Errno) uint64 { return -uint64(errno) }

// atCall handles a thread that is entering or leaving a system call.
func (tr *tracer) atCall(thread int) error {
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(thread, &regs); err != nil {
		return err
	}
	if tr.failing[thread] {
		tr.failing[thread], regs.Rax = false, failure(unix.EIO)
		return unix.PtraceSetRegs(thread, &regs)
	}
	if entering := regs.Rax == failure(unix.ENOSYS); !entering {
		return nil
	}
	switch tr.decide(describe(thread, &regs)) {
	case before:
		tr.failing[thread], regs.Orig_rax = true, ^uint64(0) // no such call, so the kernel does nothing
		return unix.PtraceSetRegs(thread, &regs)
	case after, outage:
		tr.failing[thread] = true
	case kill:
		return unix.Kill(tr.pid, unix.SIGKILL)
	}
	return nil
}

func (tr *tracer) decide(verb, path string) effect {
	if path != "" && !filepath.IsAbs(path) {
		path = filepath.Join(tr.home, path)
	}
	rel, inside := strings.CutPrefix(path, tr.home+"/")
	place := "ledger"
	switch {
	case !inside || strings.HasSuffix(rel, "-shm"): // SQLite's shared memory is made anew after a crash
		return pass
	case rel == "t" || strings.HasPrefix(rel, "t/"):
		place = "table"
	case strings.HasPrefix(rel, "catalog.db"):
		place = "catalog"
	}
	if _, err := os.Lstat(path); err == nil && verb == "create" {
		verb = "read"
	}
	// Writes in a row to one file are one step, or SQLite's pages would outnumber all else.
	if verb == "read" || verb == "write" && tr.lastWritten[place] == path {
		return tr.trap.read(place)
	}
	if tr.lastWritten[place] = ""; verb == "write" {
		tr.lastWritten[place] = path
	}
	return tr.trap.change(place, verb)
}

// describe says what a call does, and to which file. Go passes no folder's descriptor with a name here.
func describe(thread int, regs *unix.PtraceRegs) (verb, path string) {
	opening := func(flags uint64) string {
		if flags&unix.O_CREAT != 0 {
			return "create"
		}
		return "read"
	}
	switch first, second, third := regs.Rdi, regs.Rsi, regs.Rdx; regs.Orig_rax {
	case unix.SYS_OPEN:
		return opening(second), stringAt(thread, first)
	case unix.SYS_OPENAT:
		return opening(third), stringAt(thread, second)
	case unix.SYS_MKDIRAT:
		return "create", stringAt(thread, second)
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_WRITEV, unix.SYS_PWRITEV:
		return "write", fileOf(thread, first)
	case unix.SYS_COPY_FILE_RANGE:
		return "write", fileOf(thread, third)
	case unix.SYS_FTRUNCATE:
		return "truncate", fileOf(thread, first)
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		return "sync", fileOf(thread, first)
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		return "rename", stringAt(thread, second)
	case unix.SYS_LINKAT:
		return "link", stringAt(thread, second)
	case unix.SYS_UNLINK, unix.SYS_RMDIR:
		return "delete", stringAt(thread, first)
	case unix.SYS_UNLINKAT:
		return "delete", stringAt(thread, second)
	}
	return "", ""
}

func fileOf(thread int, descriptor uint64) string {
	if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, descriptor)); filepath.IsAbs(path) {
		return path
	}
	return "" // a pipe or a socket
}

func stringAt(thread int, address uint64) string {
	var text []byte
	for word := make([]byte, 8); bytes.IndexByte(text, 0) < 0; text = append(text, word...) {
		if _, err := unix.PtracePeekData(thread, uintptr(address)+uintptr(len(text)), word); err != nil {
			return ""
		}
	}
	return unix.ByteSliceToString(text)
}
