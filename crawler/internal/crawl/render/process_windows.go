package render

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

func profiles() string { return os.TempDir() }

// prepare gives the browser its pipes, as handles that it inherits.
func prepare(cmd *exec.Cmd, in, out *os.File, unplugged bool) error {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, handle := range handles {
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", handles[0], handles[1]))
	confine(cmd.SysProcAttr, unplugged)
	return nil
}
