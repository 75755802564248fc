// Command tideline learns elasticity policies from recorded traces.
package main

import "github.com/tideline/tideline/internal/cli"

func main() { cli.Main(rootCommand(), savesOnSignal) }
