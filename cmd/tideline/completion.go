package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagWords has the flags that take one of a few words.
var flagWords = map[string][]string{
	"device": {"auto", "cpu", "cuda"}, "format": {"onnx", "go"}, "method": {"mfip", "greedy"},
	"kind": {"series", "requests", "vms"}, "date-order": {"dmy", "mdy", "ymd"}, "decimal": {"point", "comma"},
	"time-unit": {"ns", "us", "ms", "s", "m", "h", "d", "excel"}, "tenant": {"deployment", "subscription"},
}

// addCompletion adds the command completion, and tells the shell what each flag takes.
func addCompletion(root *cobra.Command) {
	eachCommand(root, func(command *cobra.Command) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			directive := cobra.ShellCompDirectiveNoFileComp
			switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
			case "FILE", "TABLE":
				directive = cobra.ShellCompDirectiveDefault
			case "DIR", "LOCATION":
				directive = cobra.ShellCompDirectiveFilterDirs
			}
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(flagWords[flag.Name], directive)) // each flag is met once
		})
	})
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(tideline completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  tideline completion " + shell.Name() + " > tideline." + shell.Name()
	}
}

func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		eachCommand(child, visit)
	}
}
