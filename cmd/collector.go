package cmd

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector leaves 24 MiB and a third of the live heap for garbage, anew after each collection.
// A small heap is then not collected constantly, and that of a large page does not double.
func paceCollector(struct{}) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(33 + int(100*(24<<20)/max(live[0].Value.Uint64(), 12<<20)))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{})
}
