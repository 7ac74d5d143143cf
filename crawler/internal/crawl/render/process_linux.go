package render

import (
	"fmt"
	"os"
	"syscall"
)

// networkChoices says whether to start the browser unplugged: in a network namespace with no
// interface. That is a second wall behind its flags, and most containers do not allow it.
var networkChoices = []bool{true, false}

func confine(attributes *syscall.SysProcAttr, unplugged bool) {
	attributes.Pdeathsig = syscall.SIGKILL
	if !unplugged {
		return
	}
	attributes.Cloneflags = syscall.CLONE_NEWNET
	if user, group := os.Geteuid(), os.Getegid(); user != 0 {
		attributes.Cloneflags |= syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: user, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: group, Size: 1}}
	}
}

// killIfLarger ends a process of the browser that holds more than limit bytes of its own.
func killIfLarger(pid int, limit int64) {
	var size, resident, shared int64
	pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(pages), &size, &resident, &shared) // one that has ended holds nothing
	if (resident-shared)*int64(os.Getpagesize()) > limit {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
