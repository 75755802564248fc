// Command libtorch prepares the build: it finds or fetches libtorch, prints the
// environment in which gotch compiles against it, and bundles its libraries.
// It needs no cgo itself, so that Go is all a new machine needs.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "libtorch:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "env":
		return printEnvironment()
	case len(args) == 2 && args[0] == "check":
		_, err := librariesOf(args[1])
		return err
	case len(args) == 3 && args[0] == "bundle":
		return bundle(args[1], args[2])
	}
	return errors.New("usage: libtorch env | libtorch check PROGRAM | libtorch bundle PROGRAM FOLDER")
}

func printEnvironment() error {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	want := request{
		cache:      filepath.Join(userCache, "tideline"),
		given:      os.Getenv("LIBTORCH"),
		archiveURL: os.Getenv("LIBTORCH_URL"),
		cuda:       os.Getenv("CUDA") == "1",
	}
	root, err := want.locate()
	if err != nil {
		return err
	}
	script, err := want.environment(root)
	if err != nil {
		return err
	}
	_, err = fmt.Print(script)
	return err
}
