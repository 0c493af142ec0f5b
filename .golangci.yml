version: "2"
run:
  build-tags: [interop]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: ["(*github.com/coder/websocket.Conn).CloseNow"]
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests seed math/rand, read files by name, start programs and hold made-up secrets.
      - path: _test\.go
        linters: [gosec]
      - path: _test\.go
        linters: [errcheck]
        text: Shutdown
      # The files of links are named by a hash, never by what a client sent.
      - path: internal/filelink/
        text: G703
      # go-sdk marks logging, sampling and roots as deprecated. Clients still use them, so we serve them.
      - linters: [staticcheck]
        text: "SA1019: .*(SEP-2577|deprecated as of protocol version)"
      # A link's id comes from a request, and names files only once Store.find has checked its form.
      - path: internal/filelink/
        text: G703
        linters: [gosec]
      # gosec's taint analysis does not find the same in every run, so a directive for it may look unused.
      - linters: [nolintlint]
        text: is unused for linter "gosec"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpmount/mcpmount]
