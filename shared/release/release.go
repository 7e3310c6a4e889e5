// Package release numbers Postern's releases.
package release

// Version is this release's number. template.yaml and docs/upgrading.md repeat it, and infra/Makefile reads this line.
const Version = "0.3.0"
