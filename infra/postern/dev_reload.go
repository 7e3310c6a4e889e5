package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"postern/shared/config"
	"postern/shared/platform/sleep"
)

// reloadEvery is how often dev reads its files.
// Unlike a file watcher, polling works however an editor saves, and follows a change of `extends`.
const reloadEvery = 200 * time.Millisecond

// snapshot is the result of reading the configuration's files once.
type snapshot struct {
	files config.Files
	err   error
}

func (r snapshot) equals(other snapshot) bool {
	return slices.EqualFunc(r.files, other.files, isSameFile) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

func isSameFile(a, b config.File) bool { return a.Path == b.Path && bytes.Equal(a.Content, b.Content) }

// reloadOnSave calls deploy with each new version of the running files, until the context ends.
func (a *app) reloadOnSave(ctx context.Context, running config.Files, deploy func(config.Files) error) {
	if a.configIsPiped() {
		<-ctx.Done()
		return
	}
	handled := snapshot{files: running}
	previous := handled
	for sleep.For(ctx, reloadEvery) {
		var current snapshot
		current.files, current.err = a.gatherConfig("")
		// Wait for two equal reads in a row, so that a half-written file is not deployed.
		isSettled := current.equals(previous)
		previous = current
		if !isSettled || current.equals(handled) {
			continue
		}
		handled = current
		err := current.err
		if err == nil {
			err = deploy(current.files)
		}
		if err != nil {
			a.say("%s\nNot reloaded: dev goes on with the last good configuration.", printable(err.Error()))
		}
	}
}

// configIsPiped reports whether --config can be read only once.
func (a *app) configIsPiped() bool {
	info, err := os.Stat(a.configFile)
	return a.configFile == "-" || err == nil && !info.Mode().IsRegular()
}
