//go:build !unix

package alert

import "os/exec"

// killChildrenToo needs process groups; without them a timeout ends only the program itself.
func killChildrenToo(*exec.Cmd) {}
