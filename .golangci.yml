version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - usestdlibvars
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^kafka\.(NewReader|Reader|Conn|Client|Dial|DialContext|DialLeader|Dialer)$
          pkg: ^github\.com/segmentio/kafka-go$
          msg: kafka-go is used for its Transport alone; docs/architecture.md says why
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    rules:
      # What matters in closing a written file is checked where it is written.
      - linters: [errcheck]
        source: ^\s*defer .*\.(Close|RemoveAll)\(

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
