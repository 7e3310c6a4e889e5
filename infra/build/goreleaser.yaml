# `make -f infra/Makefile release OUT=DIR` runs this, once it has built the functions that the binary embeds.
version: 2
project_name: postern
dist: .release

builds:
  - &build
    id: first
    main: ./infra/postern
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [release, lambda.norpc]
    ldflags: [-s -w]
    targets: [linux_amd64]
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    skip: '{{ envOrDefault "ONLY_LINUX_AMD64" "false" }}'

archives:
  - files: [README.md, docs]
    format_overrides:
      - {goos: windows, formats: [zip]}

# A snapshot needs no tag and publishes nothing. The version is that of shared/platform/version.
snapshot:
  version_template: "{{ .Env.VERSION }}"
