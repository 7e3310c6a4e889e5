package main

import (
	"errors"
	"os"
	"slices"

	"postern/infra/local"
	"postern/shared/delivery/destination"
	"postern/shared/platform/secrets"
	"postern/shared/platform/strictyaml"
)

// checkRealNames refuses a name in --real that would change nothing.
func checkRealNames(options local.Options) error {
	var callable, emulated []string
	for _, address := range destination.Addresses(options.Config) {
		if address.Target.Service == "" {
			callable = append(callable, address.Destination)
		} else {
			emulated = append(emulated, address.Destination)
		}
	}
	for _, name := range options.Config.SourceNames() {
		if api := options.Config.Sources[name].API; api.Confirm != nil || api.Poll != nil {
			callable = append(callable, secrets.API(name))
		}
	}
	for _, name := range options.Sandbox.Real {
		switch {
		case slices.Contains(callable, name):
		case slices.Contains(emulated, name):
			return usagef("--real %s: dev always emulates an AWS destination; deploy a staging stack to try the real one", name)
		case len(callable) == 0:
			return usagef("--real %s: %s has no HTTP destination, handler, confirm or poll", oneLine(name), options.Config.Path)
		default:
			return usagef("--real takes a destination or api/SOURCE, not %q; %s", name, strictyaml.Suggest(name, callable))
		}
	}
	return nil
}

// apisWithSecrets names the provider APIs whose key the developer gave with --secret.
// Such a key has no other use than calling the API, so giving it implies --real.
func apisWithSecrets(options local.Options) (names []string) {
	for _, source := range options.Config.SourceNames() {
		if name := secrets.API(source); options.Secrets[name] != "" {
			names = append(names, name)
		}
	}
	return names
}

// emulatesAWSForHandlers reports whether there are Go handlers, and --real names none of them.
// All handlers share the process's environment, so one decision serves them all.
func emulatesAWSForHandlers(options local.Options) bool {
	hasHandlers := false
	for _, address := range destination.Addresses(options.Config) {
		if address.Handler == "" {
			continue
		}
		if slices.Contains(options.Sandbox.Real, address.Destination) {
			return false
		}
		hasHandlers = true
	}
	return hasHandlers
}

// pointAWSClientsAt puts the emulator's address and dummy credentials in the environment,
// so that AWS clients made from the environment cannot reach the developer's account.
func pointAWSClientsAt(address string) error {
	return errors.Join(
		os.Setenv("AWS_ENDPOINT_URL", "http://"+address),
		os.Setenv("AWS_ACCESS_KEY_ID", "local"),
		os.Setenv("AWS_SECRET_ACCESS_KEY", "local"),
		os.Unsetenv("AWS_SESSION_TOKEN"),
	)
}
