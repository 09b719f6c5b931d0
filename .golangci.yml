version: "2"

run:
  tests: true
  build-tags: [servers, guest]
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
