//go:build unix

package render

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the user that runs the browser in the place of root, for whom Chromium has no sandbox.
const nobody = 65534

// profiles is where the browser's folders are.
func profiles() string {
	if os.Geteuid() == 0 {
		return "/tmp" // root's own may be closed to others
	}
	return os.TempDir()
}

// prepare gives the browser its pipes, a user, and nothing of the node's environment, which may hold secrets.
func prepare(cmd *exec.Cmd, in, out *os.File, unplugged bool) error {
	cmd.ExtraFiles = []*os.File{in, out}
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=."} // it puts a socket there, whose path must be short
	for _, name := range []string{"PATH", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "CHROME_DEVEL_SANDBOX"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so Ctrl-C stops the node, and the node the browser
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	confine(cmd.SysProcAttr, unplugged)
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(cmd.Dir, nobody, nobody)
}
