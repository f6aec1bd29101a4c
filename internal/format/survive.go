package format

import "sync/atomic"

// PanicObserver is called, if it is set, on the stack of each panic that Survive stops. Fuzz tests set it,
// to tell a library's panics from our own.
var PanicObserver atomic.Pointer[func(cause any)]

// Survive returns damage if decode panics, as libraries do on some damaged files.
// The panic's cause is dropped, since it may quote the file.
func Survive(damage error, decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if observe := PanicObserver.Load(); observe != nil {
				(*observe)(cause)
			}
			err = damage
		}
	}()
	return decode()
}
