package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"postern/shared/platform/strictyaml"
)

// Rate is written as 50/s, 100/m or 500/h, and held as the interval between two deliveries. Zero means no limit.
type Rate time.Duration

// ParseRate reads a rate. A bare number is per second.
func ParseRate(text string) (Rate, error) {
	count, unit, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "/")
	per := map[string]time.Duration{"": time.Second, "s": time.Second, "sec": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour}[unit]
	n, err := strconv.ParseFloat(count, 64)
	if interval := float64(per) / n; err == nil && interval >= float64(time.Millisecond) && interval <= float64(time.Hour) {
		return Rate(interval), nil
	}
	return 0, fmt.Errorf("%q is not a rate from 1/h to 1000/s; write it like 50/s or 100/m", text)
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Rate) UnmarshalYAML(node *yaml.Node) error { return strictyaml.Scalar(node, r, ParseRate) }

// PerSecond is the rate as a number.
func (r Rate) PerSecond() float64 {
	if r == 0 {
		return 0
	}
	return float64(time.Second) / float64(r)
}
