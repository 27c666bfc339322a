# For `promtool test rules`. Stream "well" has only passing troubles, and must raise nothing.
rule_files: [../../etc/tailrace.rules.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {values: 1x90, series: 'up{job="tailrace",instance="a"}'}
      - {values: 0x90, series: 'up{job="tailrace",instance="b"}'}
      - {values: 0x90, series: 'up{job="other",instance="c"}'}
      - {values: 1 0 0 0 1x86, series: 'tailrace_ready{stream="well",instance="a"}'}
      - {values: 0x90, series: 'tailrace_ready{stream="late",instance="d"}'}
      - {values: 1 900 900 1x87, series: 'tailrace_lag_seconds{stream="well",instance="a"}'}
      - {values: 600x90, series: 'tailrace_lag_seconds{stream="late",instance="d"}'}
      - {values: 599x90, series: 'tailrace_lag_seconds{stream="late",instance="e"}'}
      - {values: 600x90, series: 'tailrace_lag_seconds{stream="held"}'}
      - {values: 0x90, series: 'tailrace_stream_state{stream="late",state="paused"}'}
      - {values: 1x90, series: 'tailrace_stream_state{stream="held",state="paused"}'}
      - {values: 1x90, series: 'tailrace_table_state{stream="well",table="a.t",state="streaming"}'}
      - {values: 1x90, series: 'tailrace_table_state{stream="late",table="a.u",state="failed"}'}
      - {values: 3600x90, series: 'tailrace_log_purge_seconds{stream="well"}'}
      - {values: 86400x90, series: 'tailrace_log_purge_seconds{stream="late"}'}
      - {values: 3600x90, series: 'tailrace_log_purge_seconds{stream="held"}'}
      - {values: 1x90, series: 'tailrace_tables{stream="well",state="copying"}'}
      - {values: 1x90, series: 'tailrace_tables{stream="late",state="copying"}'}
      - {values: 1x90, series: 'tailrace_tables{stream="held",state="copying"}'}
      - {values: 0+100x90, series: 'tailrace_copied_rows_total{stream="well",instance="a"}'}
      - {values: 0x90, series: 'tailrace_copied_rows_total{stream="well",instance="standby"}'}
      - {values: 5x90, series: 'tailrace_copied_rows_total{stream="late"}'}
      - {values: 5x90, series: 'tailrace_copied_rows_total{stream="held"}'}
      - {values: 1x5 2x84, series: 'tailrace_table_copies_total{stream="well",table="a.t"}'}
      - {values: 1+1x90, series: 'tailrace_table_copies_total{stream="late",table="a.v"}'}
      - {values: 0 3x89, series: 'tailrace_errors_total{stream="well",step="read"}'}
      - {values: 0+2x90, series: 'tailrace_errors_total{stream="late",step="write"}'}
      - {values: 1 0 0 1x87, series: 'tailrace_output_up{stream="well",output="bus"}'}
      - {values: 0x90, series: 'tailrace_output_up{stream="late",output="dead"}'}
      - {values: 1x90, series: 'tailrace_output_up{stream="late",output="slow"}'}
      - {values: 0 400 0x88, series: 'tailrace_output_lag_seconds{stream="well",output="bus"}'}
      - {values: 900x90, series: 'tailrace_output_lag_seconds{stream="late",output="dead"}'}
      - {values: 900x90, series: 'tailrace_output_lag_seconds{stream="late",output="slow"}'}
      - {values: 10x90, series: 'tailrace_output_pending_bytes{stream="well",output="bus"}'}
      - {values: 90x90, series: 'tailrace_output_pending_bytes{stream="late",output="dead"}'}
      - {values: 100x90, series: 'tailrace_journal_max_bytes{stream="well"}'}
      - {values: 100x90, series: 'tailrace_journal_max_bytes{stream="late"}'}
      - {values: 0x90, series: 'tailrace_journal_full{stream="well"}'}
      - {values: 1x90, series: 'tailrace_journal_full{stream="held"}'}
      - {values: 10x90, series: 'tailrace_slot_retained_bytes{stream="well"}'}
      - {values: 90x90, series: 'tailrace_slot_retained_bytes{stream="late"}'}
      - {values: 200x90, series: 'tailrace_slot_retained_bytes{stream="held"}'}
      - {values: 90x90, series: 'tailrace_slot_safe_bytes{stream="well"}'}
      - {values: 10x90, series: 'tailrace_slot_safe_bytes{stream="late"}'}
      - {values: 100x90, series: 'tailrace_slot_max_pause_bytes{stream="well"}'}
      - {values: 100x90, series: 'tailrace_slot_max_pause_bytes{stream="late"}'}
      - {values: 100x90, series: 'tailrace_slot_max_pause_bytes{stream="held"}'}
      - {values: 0 1 1 0x87, series: 'tailrace_parked_cleanups{stream="well"}'}
      - {values: 1x90, series: 'tailrace_parked_cleanups{stream="late"}'}
    promql_expr_test:
      - eval_time: 1m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 90m
        expr: count_over_time(ALERTS{alertstate="firing",stream="well"}[90m])
        exp_samples: []
      - eval_time: 90m
        expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="TailraceAgentDown",job="tailrace",instance="b"}'}
          - {value: 1, labels: '{alertname="TailraceAgentNotReady",stream="late",instance="d"}'}
          - {value: 1, labels: '{alertname="TailraceLagging",stream="late"}'}
          - {value: 1, labels: '{alertname="TailraceTableFailed",stream="late",table="a.u"}'}
          - {value: 1, labels: '{alertname="TailraceLogPurgeSoon",stream="held"}'}
          - {value: 1, labels: '{alertname="TailraceSlotLarge",stream="late"}'}
          - {value: 1, labels: '{alertname="TailraceSlotLarge",stream="held"}'}
          - {value: 1, labels: '{alertname="TailraceCleanupParked",stream="late"}'}
          - {value: 1, labels: '{alertname="TailracePaused",stream="held"}'}
          - {value: 1, labels: '{alertname="TailraceCopyStalled",stream="late"}'}
          - {value: 1, labels: '{alertname="TailraceCopyRepeating",stream="late",table="a.v"}'}
          - {value: 1, labels: '{alertname="TailraceRetrying",stream="late",step="write"}'}
          - {value: 1, labels: '{alertname="TailraceOutputFailing",stream="late",output="dead"}'}
          - {value: 1, labels: '{alertname="TailraceOutputLagging",stream="late",output="slow"}'}
          - {value: 1, labels: '{alertname="TailraceJournalFilling",stream="late"}'}
          - {value: 1, labels: '{alertname="TailraceJournalFilling",stream="held"}'}
    alert_rule_test:
      - eval_time: 6m
        alertname: TailraceLagging
        exp_alerts:
          - exp_labels: {stream: late, severity: warning}
            exp_annotations:
              summary: Stream late is 10m 0s behind.
              description: Run "tailrace diagnose".
