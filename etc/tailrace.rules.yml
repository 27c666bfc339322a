# Prometheus alert rules for tailrace. Add this file to rule_files, and scrape every agent, standbys
# too, in a job named "tailrace". doc/monitoring.md explains the metrics.
#
# Each agent of a stream reports the stream's figures, so those rules aggregate by stream. They
# take a stream's name to be unique among all that this Prometheus scrapes.
groups:
  - name: tailrace
    rules:
      - alert: TailraceAgentDown
        expr: up{job="tailrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The agent at {{ $labels.instance }} does not answer.
          description: Read its log. Unless a standby has taken over, its stream has stopped.

      - alert: TailraceAgentNotReady
        expr: tailrace_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The agent of {{ $labels.stream }} at {{ $labels.instance }} waits for a server, or is stuck.
          description: Its /readyz says which. Run "tailrace diagnose".

      # Add batch.interval to the limit, if the stream has one.
      - alert: TailraceLagging
        expr: |
          max by (stream) (tailrace_lag_seconds) > 300
            unless on (stream) tailrace_stream_state{state="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} is {{ $value | humanizeDuration }} behind.
          description: Run "tailrace diagnose".

      - alert: TailraceTableFailed
        expr: max by (stream, table) (tailrace_table_state{state="failed"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Table {{ $labels.table }} of {{ $labels.stream }} has failed.
          description: '"tailrace status" gives the cause and the remedy.'

      - alert: TailraceLogPurgeSoon
        expr: |
          min by (stream) (tailrace_log_purge_seconds) < 6 * 3600
            and max by (stream) (tailrace_lag_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: In {{ $value | humanizeDuration }} the source may purge log that {{ $labels.stream }} needs.
          description: Raise the binlog's retention or source.slot.max_pause now, or every table will be copied again.

      - alert: TailraceSlotLarge
        expr: |
          max by (stream) (tailrace_slot_retained_bytes > tailrace_slot_max_pause_bytes
            or tailrace_slot_retained_bytes > 4 * tailrace_slot_safe_bytes)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The slot of {{ $labels.stream }} holds {{ $value | humanize1024 }}B of the source's WAL.
          description: Run "tailrace diagnose" before the source's disk fills or the slot is lost.

      - alert: TailraceCleanupParked
        expr: max by (stream) (tailrace_parked_cleanups) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A dropped stream in the warehouse of {{ $labels.stream }} has left its slot at the source.
          description: Run "tailrace cleanup".

      - alert: TailracePaused
        expr: max by (stream) (tailrace_stream_state{state="paused"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has been paused for an hour.
          description: Run "tailrace resume" before the source gives up its log.

      - alert: TailraceCopyStalled
        expr: |
          max by (stream) (tailrace_tables{state="copying"}) > 0
            and sum by (stream) (increase(tailrace_copied_rows_total[10m])) == 0
            unless on (stream) tailrace_stream_state{state="paused"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The copies of {{ $labels.stream }} have read no row for an hour.
          description: '"tailrace status" says what each waits for.'

      - alert: TailraceCopyRepeating
        expr: max by (stream, table) (increase(tailrace_table_copies_total[1h])) > 5
        labels: {severity: warning}
        annotations:
          summary: Table {{ $labels.table }} of {{ $labels.stream }} is copied over and over.
          description: '"tailrace status" gives the reason for its last copy.'

      - alert: TailraceRetrying
        expr: sum by (stream, step) (increase(tailrace_errors_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.step }} step of {{ $labels.stream }} keeps failing.
          description: The agent's log has the cause.

      - alert: TailraceOutputFailing
        expr: min by (stream, output) (tailrace_output_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Output {{ $labels.output }} of {{ $labels.stream }} cannot deliver.
          description: '"tailrace status" gives the cause and the remedy.'

      - alert: TailraceOutputLagging
        expr: |
          max by (stream, output) (tailrace_output_lag_seconds) > 300
            unless on (stream, output) tailrace_output_up == 0
            unless on (stream) tailrace_stream_state{state="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Output {{ $labels.output }} of {{ $labels.stream }} is {{ $value | humanizeDuration }} behind.
          description: Run "tailrace diagnose".

      # The journal's own size says little: it keeps delivered events for as long as they fit.
      - alert: TailraceJournalFilling
        expr: |
          max by (stream) (tailrace_output_pending_bytes)
            / max by (stream) (tailrace_journal_max_bytes) > 0.8
            or max by (stream) (tailrace_journal_full) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Undelivered events are filling the journal of {{ $labels.stream }}.
          description: Capture waits once it is full. "tailrace diagnose" names the output.
