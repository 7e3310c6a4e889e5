// Prebuild does what `postern check` does. infra/Makefile runs it, in the project's root,
// before it compiles a function.
//
// It stands in for the command line, whose emulator and console take minutes to compile.
package main

import (
	"fmt"
	"os"

	"postern/shared/config"
	"postern/shared/config/check"
	"postern/shared/handlers"
	"postern/shared/platform/text"
)

func main() {
	folder := config.Folder{Files: os.DirFS("infra/config"), Place: "this project"}
	err := check.All(folder, handlers.All(), func(report check.Report) error { return report.Print(os.Stdout) })
	if err != nil {
		fmt.Fprintf(os.Stderr, "postern: %s\n", text.Printable(err.Error()))
		os.Exit(1)
	}
}
