# Example rules for Prometheus. monitoring.md explains the metrics.
# Every server reports the same ledger, so the rules take the greatest value, and never the sum.
groups:
  - name: expunge
    rules:
      - alert: ExpungeIsBlind
        expr: absent(expunge_state_readable == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No server answers with its map and ledger, so the other rules are silent. Read the server's log.

      - alert: ExpungeRequestsOverdue
        expr: max(expunge_requests_overdue) > 0
        labels: {severity: critical}
        annotations:
          summary: "Requests past their deadline: {{ $value }}. They are at the top of the console's queue."

      - alert: ExpungeRequestsDueSoon
        expr: max(expunge_requests_due_soon) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Requests near their deadline: {{ $value }}. See what each waits for, or extend it."

      - alert: ExpungeRequestsStuck
        expr: max by (state) (expunge_requests_pending{state=~"blocked|failed"}) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "Requests have been {{ $labels.state }} for six hours. Each one's page says what it needs."

      - alert: ExpungeQueriesLag
        expr: max by (status) (expunge_query_lag_seconds{status=~"queued|scheduled"}) > 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A deletion by query is a day old, and still {{ $labels.status }}."

      - alert: ExpungeScheduleFailed
        expr: max by (work) (expunge_schedule_failed) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The last scheduled {{ $labels.work }} failed. Read the server's log."

      - alert: ExpungeScheduleLate
        expr: max by (work) (time() - expunge_schedule_last_start_timestamp_seconds - expunge_schedule_period_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "The scheduled {{ $labels.work }} is six hours late, or has taken that long."

      - alert: ExpungePeopleCameBack
        expr: max(expunge_requests_ended{state="superseded"}) > 0
        labels: {severity: critical}
        annotations:
          summary: Erased people have been found again. Run expunge sweep --repair.

      - alert: ExpungeMapHasGaps
        expr: max(expunge_datasets{coverage="gap"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A dataset in scope cannot be searched, so no request can close. Run expunge map.

      - alert: ExpungeGateNotWorking
        expr: max by (gate) (expunge_gate_working) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Gate {{ $labels.gate }} is silent, or has stopped meeting anybody. Run expunge gates."

      - alert: ExpungeCallbacksFail
        expr: max(expunge_opendsr_callbacks_failing) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: OpenDSR callbacks have failed for an hour. The server's log names the host.

      - alert: ExpungeCallsFail
        expr: sum(rate(expunge_http_calls_total{code=~"5.."}[10m])) / sum(rate(expunge_http_calls_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one call in twenty fails. Read the server's log.
