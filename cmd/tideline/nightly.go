package main

import "github.com/spf13/cobra"

func nightlyCommand() *cobra.Command { return &cobra.Command{Use: "nightly", Hidden: true} }
