// Package sleep waits in a way that a context can end.
package sleep

import (
	"context"
	"time"
)

// For waits, and reports false if the context ended first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
