version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # Closing what was only read, and removing what is temporary, cannot lose data.
      exclude-functions:
        - (*os.File).Close
        - os.Remove
        - os.RemoveAll
    gocognit:
      min-complexity: 30
    lll:
      line-length: 140
      tab-width: 4
    staticcheck:
      dot-import-whitelist:
        - onnxtui/internal/dev/fixture
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: indent-error-flow
        - name: context-as-argument
        - name: error-strings
        - name: redefines-builtin-id
        - name: unreachable-code
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
