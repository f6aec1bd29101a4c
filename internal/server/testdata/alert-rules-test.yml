# For promtool: each rule is silent at one time, and fires at another.
rule_files: [../../../docs/alert-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'expunge_state_readable{instance="a"}', values: 1 0x60}
      - {series: 'expunge_state_readable{instance="b"}', values: 1x10}
    alert_rule_test:
      - {alertname: ExpungeIsBlind, eval_time: 15m}
      - alertname: ExpungeIsBlind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No server answers with its map and ledger, so the other rules are silent. Read the server's log."}
  - interval: 1m
    input_series:
      - {series: 'expunge_requests_overdue{instance="a"}', values: 0x9 2x9}
      - {series: 'expunge_requests_overdue{instance="b"}', values: 0x9 2x9}
    alert_rule_test:
      - {alertname: ExpungeRequestsOverdue, eval_time: 9m}
      - alertname: ExpungeRequestsOverdue
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Requests past their deadline: 2. They are at the top of the console's queue."}
  - interval: 1m
    input_series:
      - {series: 'expunge_requests_due_soon', values: 3x70}
    alert_rule_test:
      - {alertname: ExpungeRequestsDueSoon, eval_time: 59m}
      - alertname: ExpungeRequestsDueSoon
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Requests near their deadline: 3. See what each waits for, or extend it."}
  - interval: 1m
    input_series:
      - {series: 'expunge_requests_pending{state="blocked"}', values: 1x370}
      - {series: 'expunge_requests_pending{state="waiting"}', values: 9x370}
    alert_rule_test:
      - {alertname: ExpungeRequestsStuck, eval_time: 5h}
      - alertname: ExpungeRequestsStuck
        eval_time: 6h1m
        exp_alerts:
          - exp_labels: {severity: warning, state: blocked}
            exp_annotations: {summary: "Requests have been blocked for six hours. Each one's page says what it needs."}
  - interval: 1m
    input_series:
      - {series: 'expunge_query_lag_seconds{status="queued"}', values: 86000+60x20}
      - {series: 'expunge_query_lag_seconds{status="done"}', values: 500000+60x20}
    alert_rule_test:
      - {alertname: ExpungeQueriesLag, eval_time: 5m}
      - alertname: ExpungeQueriesLag
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, status: queued}
            exp_annotations: {summary: "A deletion by query is a day old, and still queued."}
  - interval: 1m
    input_series:
      - {series: 'expunge_schedule_failed{work="sweep"}', values: 1x20}
      - {series: 'expunge_schedule_failed{work="run"}', values: 1x5 0x15}
    alert_rule_test:
      - {alertname: ExpungeScheduleFailed, eval_time: 14m}
      - alertname: ExpungeScheduleFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, work: sweep}
            exp_annotations: {summary: "The last scheduled sweep failed. Read the server's log."}
  - interval: 1m
    input_series:
      - {series: 'expunge_schedule_last_start_timestamp_seconds{work="run"}', values: 0x380}
      - {series: 'expunge_schedule_period_seconds{work="run"}', values: 300x380}
      - {series: 'expunge_schedule_last_start_timestamp_seconds{work="sweep"}', values: 0x380}
      - {series: 'expunge_schedule_period_seconds{work="sweep"}', values: 86400x380}
    alert_rule_test:
      - {alertname: ExpungeScheduleLate, eval_time: 6h4m}
      - alertname: ExpungeScheduleLate
        eval_time: 6h6m
        exp_alerts:
          - exp_labels: {severity: warning, work: run}
            exp_annotations: {summary: "The scheduled run is six hours late, or has taken that long."}
  - interval: 1m
    input_series:
      - {series: 'expunge_requests_ended{state="superseded"}', values: 0x4 1x5}
      - {series: 'expunge_requests_ended{state="closed"}', values: 7x9}
    alert_rule_test:
      - {alertname: ExpungePeopleCameBack, eval_time: 4m}
      - alertname: ExpungePeopleCameBack
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Erased people have been found again. Run expunge sweep --repair."}
  - interval: 1m
    input_series:
      - {series: 'expunge_datasets{coverage="gap"}', values: 0x9 1x70}
      - {series: 'expunge_datasets{coverage="searched"}', values: 7x80}
    alert_rule_test:
      - {alertname: ExpungeMapHasGaps, eval_time: 65m}
      - alertname: ExpungeMapHasGaps
        eval_time: 71m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A dataset in scope cannot be searched, so no request can close. Run expunge map."}
  - interval: 1m
    input_series:
      - {series: 'expunge_gate_working{gate="ingest"}', values: 0x20}
      - {series: 'expunge_gate_working{gate="stream"}', values: 1x20}
    alert_rule_test:
      - {alertname: ExpungeGateNotWorking, eval_time: 14m}
      - alertname: ExpungeGateNotWorking
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, gate: ingest}
            exp_annotations: {summary: "Gate ingest is silent, or has stopped meeting anybody. Run expunge gates."}
  - interval: 1m
    input_series:
      - {series: 'expunge_opendsr_callbacks_failing', values: 1x70}
    alert_rule_test:
      - {alertname: ExpungeCallbacksFail, eval_time: 59m}
      - alertname: ExpungeCallbacksFail
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "OpenDSR callbacks have failed for an hour. The server's log names the host."}
  - interval: 1m
    input_series:
      - {series: 'expunge_http_calls_total{code="200"}', values: 0+100x60}
      - {series: 'expunge_http_calls_total{code="503"}', values: 0+1x29 30+20x30}
    alert_rule_test:
      - {alertname: ExpungeCallsFail, eval_time: 30m}
      - alertname: ExpungeCallsFail
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "More than one call in twenty fails. Read the server's log."}
