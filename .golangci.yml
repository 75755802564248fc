version: "2"
run:
  build-tags: [integration, netgo, osusergo]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [center] # as in the job key datacenter
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
