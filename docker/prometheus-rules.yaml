# Example alert rules for the workers' metrics.
groups:
  - name: streamproc
    rules:
      - alert: StreamprocClockStopped
        expr: changes(streamproc_watermark_seconds{task=~"predictor.*"}[5m]) == 0
        for: 5m
        annotations:
          summary: "{{ $labels.task }} is not moving through event time"

      - alert: StreamprocLagging
        expr: streamproc_lag_records{task=~"intake.*"} > 100000 and deriv(streamproc_lag_records[10m]) > 0
        for: 10m
        annotations:
          summary: "{{ $labels.task }} is falling behind its input"

      - alert: StreamprocTooManyAlerts
        expr: sum(increase(streamproc_alerts_total[6h])) * 4 > 3 * max(streamproc_expected_alerts_per_day)
        annotations:
          summary: Alerts come at over three times the rate that the model expects

      - alert: StreamprocRejectingInput
        expr: sum(rate(streamproc_rejected_total[10m])) > 0.01 * sum(rate(streamproc_events_total[10m]))
        for: 10m
        annotations:
          summary: Over 1% of the input is rejected. See `streamproc dead-letters`

      - alert: StreamprocLateInput
        expr: sum(rate(streamproc_late_events_total[10m])) > 0.01 * sum(rate(streamproc_events_total[10m]))
        for: 10m
        annotations:
          summary: Over 1% of the events come after the grace

      - alert: StreamprocModelDrifting
        expr: >
          sum by (window_s) (increase(streamproc_covered_forecasts_total[1d]))
          / (sum by (window_s) (increase(streamproc_scored_forecasts_total[1d])) > 100) < 0.65
        annotations:
          summary: "The 80% interval holds too few outcomes at {{ $labels.window_s }} s. Retrain the model"
