package main

import "github.com/spf13/cobra"

func joinCommand() *cobra.Command { return &cobra.Command{Use: "join", Hidden: true} }
