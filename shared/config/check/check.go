// Package check validates configurations, for `postern check`, for the build and for a deploy.
package check

import (
	"errors"

	"postern/shared/config"
	"postern/shared/delivery/destination"
	"postern/shared/delivery/routing"
	"postern/shared/event"
	"postern/shared/platform/strictyaml"
)

// Parse reads a configuration, with its destinations' settings and its jq checked too.
func Parse(files config.Files) (*config.Config, error) {
	cfg, err := destination.ParseFiles(files)
	if err != nil {
		return nil, withOddSpaces(err, files)
	}
	_, err = routing.New(cfg)
	return cfg, withOddSpaces(err, files)
}

// Validate is Parse, and also refuses a destination whose Go handler is not in handlers.
func Validate(files config.Files, handlers map[string]event.Handler) (*config.Config, error) {
	cfg, err := Parse(files)
	if err != nil {
		return nil, err
	}
	_, err = destination.Build(cfg, destination.Dependencies{Handlers: handlers})
	return cfg, withOddSpaces(err, files)
}

// One validates a configuration, and describes it.
func One(files config.Files, handlers map[string]event.Handler) (Report, error) {
	cfg, err := Validate(files, handlers)
	if err != nil {
		return Report{}, err
	}
	return newReport(cfg), nil
}

// All checks each file of the folder, and shows the report of each valid one. Its error lists every mistake.
func All(folder config.Folder, handlers map[string]event.Handler, show func(Report) error) error {
	checkFile := func(name string) error {
		files, err := folder.Gather(name)
		if err != nil {
			return err
		}
		report, err := One(files, handlers)
		if err != nil {
			return err
		}
		return show(report)
	}
	names := folder.Names()
	if len(names) == 0 {
		return checkFile(config.DefaultName)
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, checkFile(name))
	}
	return errors.Join(errs...)
}

func withOddSpaces(err error, files config.Files) error {
	for _, f := range files {
		err = strictyaml.WithOddSpaces(err, f.Path, f.Content)
	}
	return err
}
