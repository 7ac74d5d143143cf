//go:build !linux

package render

import "syscall"

// Only Linux has network namespaces, and tells a process's memory with no cgo.

var networkChoices = []bool{false}

func confine(*syscall.SysProcAttr, bool) {}

func killIfLarger(int, int64) {}
