// Package version numbers Postern's releases.
package version

// Current is this release's number. template.yaml and docs/upgrading.md repeat it, and infra/Makefile reads this line.
const Current = "0.3.0"
