# Prometheus rules for blktape's metrics. docs/metrics.md says how to set them up.
groups:
  - name: blktape
    rules:
      - alert: StorageHangs
        expr: blktape_oldest_stuck_seconds > 10
        labels: {severity: critical}
        annotations:
          summary: "I/O on {{ $labels.instance }} {{ $labels.device }} has hung for {{ $value | humanizeDuration }}."
          description: "Run blktape-analyze why on the newest trace in /var/log/blktape."

      # A device whose first I/O fails has no earlier sample to rise from.
      - alert: StorageErrors
        expr: |
          sum without (operation) (
            increase(blktape_errors_total[10m]) > 0
            or (blktape_errors_total > 0 unless blktape_errors_total offset 10m)
          )
          or increase(blktape_file_errors_total[10m]) > 0
          or (blktape_file_errors_total > 0 unless blktape_file_errors_total offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "I/O on {{ $labels.instance }} {{ $labels.device }} has failed."
          description: "Look at the kernel's log, the device's health and its free space."

      - alert: SlowSyncs
        expr: histogram_quantile(0.99, rate(blktape_file_operation_duration_seconds_bucket{operation="fsync"}[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One fsync in a hundred on {{ $labels.instance }} {{ $labels.device }} takes over {{ $value | humanizeDuration }}."
          description: "Save a trace with systemctl reload blktape-watch or blktape-flight, and run blktape-analyze why on it."

      # The file itself may be on the disk that hangs, or be gone after a reboot. A host that is
      # down or retired is not this alert's business.
      - alert: BlktapeMetricsAreStale
        expr: |
          (time() - max_over_time(blktape_update_timestamp_seconds[1d]) > 120 and on (instance) up == 1)
          or (time() - max_over_time(blktape_update_timestamp_seconds[20m]) > 120 unless on (instance) last_over_time(up[20m]))
        labels: {severity: warning}
        annotations:
          summary: "blktape on {{ $labels.instance }} has not updated its metrics for {{ $value | humanizeDuration }}."
