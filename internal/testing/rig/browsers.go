package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
)

// Browsers returns the profiles of the browsers that a folder's commands have started, and their command lines by process. It reads Linux's /proc.
func Browsers(f *clitest.Folder) (profiles []string, processes map[int]string) {
	variable := f.Env[slices.IndexFunc(f.Env, func(v string) bool { return strings.HasPrefix(v, "TMPDIR=") })]
	prefix := filepath.Join(strings.TrimPrefix(variable, "TMPDIR="), "crawlgate-browser-")
	profiles, _ = filepath.Glob(prefix + "*")
	commands, _ := filepath.Glob("/proc/*/cmdline")
	processes = map[int]string{}
	for _, path := range commands {
		if command, _ := os.ReadFile(path); strings.Contains(string(command), prefix) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			processes[pid] = string(command)
		}
	}
	return profiles, processes
}

// KillBrowsers kills the main process of each of those browsers, and counts them.
func KillBrowsers(f *clitest.Folder) (killed int) {
	_, processes := Browsers(f)
	for pid, command := range processes {
		if strings.Contains(command, "--remote-debugging-pipe") && !strings.Contains(command, "--type=") && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}
