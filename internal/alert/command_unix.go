//go:build unix

package alert

import (
	"os/exec"
	"syscall"
)

// killChildrenToo makes a timeout end what a script started, not only the script.
func killChildrenToo(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}
