version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, revive, rowserrcheck, unconvert, unparam, usetesting]
  disable: [govet] # .ci/run has go vet
  exclusions:
    presets: [std-error-handling]
    rules:
      # The functions of a test table share one signature.
      - {path: _test\.go, linters: [unparam], text: is always nil}
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    # Imports point down only.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["**/internal/match/**", "**/internal/blob/**", "!$test"]
          allow: [github.com/expunge-dev/expunge/internal/blob, github.com/expunge-dev/expunge/internal/testenv]
          deny: [{pkg: github.com/expunge-dev/expunge, desc: match and blob are leaves}]
        vault:
          list-mode: strict
          files: ["**/vault/*.go", "!$test"]
          allow: [$gostd]
        gate:
          list-mode: strict
          files: ["**/gate/*.go", "**/gate/source/*.go", "**/internal/sieve/*.go", "**/internal/suppression/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/expunge-dev/expunge/gate/source$
            - github.com/expunge-dev/expunge/internal/format$
            - github.com/expunge-dev/expunge/internal/match$
            - github.com/expunge-dev/expunge/internal/sieve$
            - github.com/expunge-dev/expunge/internal/suppression$
            - github.com/expunge-dev/expunge/internal/where$
        remote:
          list-mode: strict
          files: ["**/gate/remote/*.go", "**/vault/remote/*.go", "**/internal/wire/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/expunge-dev/expunge/gate/source$
            - github.com/expunge-dev/expunge/vault$
            - github.com/expunge-dev/expunge/internal/match$
            - github.com/expunge-dev/expunge/internal/sieve$
            - github.com/expunge-dev/expunge/internal/suppression$
            - github.com/expunge-dev/expunge/internal/wire$
        fronts:
          list-mode: lax
          files: ["**/internal/server/**", "**/internal/site/*.go", "**/internal/ops/**", "!$test"]
          deny:
            - {pkg: github.com/expunge-dev/expunge/internal/cli, desc: imports point down}
            - {pkg: github.com/expunge-dev/expunge/internal/worker, desc: only the command line chooses where files are rewritten}
        where:
          list-mode: strict
          files: ["**/internal/where/**", "!$test"]
          allow: [$gostd, github.com/expunge-dev/expunge/internal/format$, github.com/expunge-dev/expunge/internal/match$]
        lineage:
          list-mode: lax
          files: ["**/internal/lineage/**", "!$test"]
          deny: [{pkg: github.com/expunge-dev/expunge, desc: lineage is a leaf}]
        scope:
          list-mode: lax
          files: ["**/internal/scope/**", "!$test"]
          deny:
            - {pkg: github.com/expunge-dev/expunge/internal/estate, desc: scope opens nothing by itself}
            - {pkg: github.com/expunge-dev/expunge/internal/ledger, desc: only the engine knows of requests}
            - {pkg: github.com/expunge-dev/expunge/internal/engine, desc: the engine takes a map that is complete}
            - {pkg: github.com/expunge-dev/expunge/internal/cli, desc: imports point down}
        formats:
          list-mode: lax
          files: ["**/internal/format/**", "!$test"]
          allow: [github.com/expunge-dev/expunge/internal/format, github.com/expunge-dev/expunge/internal/match]
          deny: [{pkg: github.com/expunge-dev/expunge, desc: a format knows only files and the matcher}]
        inspector:
          list-mode: lax
          files: ["**/internal/format/parquet/inspect/**", "!$test"]
          deny:
            - {pkg: github.com/parquet-go, desc: verification shares no decoder with the rewriter}
            - {pkg: github.com/expunge-dev/expunge/internal/format/parquet, desc: verification shares no decoder with the rewriter}
        stores:
          list-mode: lax
          files: ["**/internal/store/**", "**/internal/datamap/**", "**/internal/evidence/**", "!$test"]
          deny:
            - {pkg: github.com/expunge-dev/expunge/internal/ledger, desc: only the engine knows of requests}
            - {pkg: github.com/expunge-dev/expunge/internal/engine, desc: imports point down}
            - {pkg: github.com/expunge-dev/expunge/internal/cli, desc: imports point down}
        ledger:
          list-mode: lax
          files: ["**/internal/ledger/**", "!$test"]
          deny:
            - {pkg: github.com/expunge-dev/expunge/internal/engine, desc: imports point down}
            - {pkg: github.com/expunge-dev/expunge/internal/cli, desc: imports point down}
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/expunge-dev/expunge/internal/cli, desc: imports point down}
            - {pkg: github.com/expunge-dev/expunge/internal/ops, desc: imports point down}
            - {pkg: github.com/expunge-dev/expunge/internal/site, desc: imports point down}
            - {pkg: go.temporal.io, desc: the engine knows workers only by their interface}
            - {pkg: github.com/expunge-dev/expunge/internal/format/, desc: the engine knows no format}
            - {pkg: github.com/expunge-dev/expunge/internal/store/, desc: the engine knows no particular store}

formatters:
  enable: [gofmt]
