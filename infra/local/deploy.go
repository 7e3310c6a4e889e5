package local

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"postern/shared/config"
	"postern/shared/destination"
	"postern/shared/sandbox"
	"postern/shared/secrets"
)

// Deploy gives the stack another configuration, and keeps its events. As on AWS, invocations under way finish with the old one.
// It numbers the configuration's Layer. Only one call may run at a time.
func (s *Stack) Deploy(ctx context.Context, cfg *config.Config, box sandbox.Sandbox) error {
	var earlierSecrets map[string]string
	cfg.Layer = 1
	if earlier := s.functions.Load(); earlier != nil {
		earlierSecrets = s.startingSecrets(earlier.config)
		cfg.Layer = earlier.config.Layer + 1
	}
	if err := s.standIns.add(ctx, destination.Targets(cfg)); err != nil {
		return err
	}
	for name, value := range s.startingSecrets(cfg) {
		if err := s.seedSecret(ctx, name, value, earlierSecrets[name]); err != nil {
			return fmt.Errorf("store secret %s: %w", name, err)
		}
	}
	wired, err := s.wire(ctx, cfg, box)
	if err != nil {
		return err
	}
	s.functions.Store(wired)
	return nil
}

func (s *Stack) startingSecrets(cfg *config.Config) map[string]string {
	values := DevelopmentSecrets(cfg)
	maps.Copy(values, s.options.Secrets)
	return values
}

// seedSecret stores a starting value, unless `secret set` has put another in place of the earlier one.
func (s *Stack) seedSecret(ctx context.Context, name, value, earlier string) error {
	if value == "" || value == earlier {
		return nil
	}
	current, err := s.Cloud.Vault.Current(ctx, name)
	if err != nil && !errors.Is(err, secrets.ErrMissing) {
		return err
	}
	if current.Value != "" && current.Value != earlier {
		return nil
	}
	_, err = s.Cloud.Vault.Set(ctx, name, value, false)
	return err
}
