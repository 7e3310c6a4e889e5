version: "2"
run:
  tests: true
  # The language version. The linter would take go.mod's toolchain for it.
  go: "1.26"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.Closer).Close, (io.ReadCloser).Close, (*os.File).Close, (*os.Root).Close, (*debug/elf.File).Close]
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    rules:
      # The JSON library that keeps unknown members has this option.
      - {linters: [staticcheck], text: 'SA5008.*embed'}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
