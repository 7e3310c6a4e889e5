package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"postern/shared/config"
)

// reloadEvery is how often dev reads its files. Reading, unlike watching, follows any way of saving and any change of `extends`.
const reloadEvery = 200 * time.Millisecond

// reading is the result of one look at the configuration's files.
type reading struct {
	files config.Files
	err   error
}

func (r reading) equals(other reading) bool {
	return slices.EqualFunc(r.files, other.files, isSameFile) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

func isSameFile(a, b config.File) bool { return a.Path == b.Path && bytes.Equal(a.Content, b.Content) }

// reloadOnSave calls deploy with each new version of the running files, until the context ends.
func (a *app) reloadOnSave(ctx context.Context, running config.Files, deploy func(config.Files) error) {
	if a.configIsPiped() {
		<-ctx.Done()
		return
	}
	handled := reading{files: running}
	previous := handled
	for sleep(ctx, reloadEvery) {
		var current reading
		current.files, current.err = a.gatherConfig("")
		// A file that is half written reads differently the next time.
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
