package main

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"
)

var cores = runtime.GOMAXPROCS(0)

// threadsFlag adds --threads, and leaves Go one processor more than there are cores. With none idle, the
// scheduler takes a thread's processor away in each long call to libtorch, which costs a twentieth of the time.
func threadsFlag(command *cobra.Command, threads *int) {
	command.Flags().IntVar(threads, "threads", 0, "use `N` threads (default: one for each core)")
	command.PreRun = func(*cobra.Command, []string) {
		*threads = cmp.Or(*threads, cores)
		runtime.GOMAXPROCS(cores + 1)
	}
}
