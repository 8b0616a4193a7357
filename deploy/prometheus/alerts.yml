# docs/runbook.md says what to do about each alert, and when to change its threshold.
# An alert on a rate holds for longer than the rate's window, so that one jump of a counter cannot raise it.
groups:
  - name: voronoid-models
    rules:
      - alert: VoronoidDrifting
        expr: model:voronoid_drifting:max == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The traffic of {{ $labels.model }} differs from its reference."
          runbook: docs/runbook.md#voronoiddrifting

      - alert: VoronoidFlagSurge
        expr: |
          model:voronoid_novel_vectors:ratio_rate5m > clamp(5 * max by (model) (voronoid_flag_rate), 0.05, 0.9)
          and model:voronoid_vectors:rate5m * 300 >= 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} flags {{ $value | humanizePercentage }} of its traffic."
          runbook: docs/runbook.md#voronoidflagsurge

      - alert: VoronoidCandidatesWaiting
        expr: model:voronoid_candidates:max > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }} has {{ $value }} candidate(s) to review."
          runbook: docs/runbook.md#voronoidcandidateswaiting

      - alert: VoronoidAccuracyFalling
        expr: |
          model:voronoid_recent_accuracy:max < avg_over_time(model:voronoid_recent_accuracy:max[1d] offset 30m) - 0.1
          and model:voronoid_judged_answers:increase1h >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The accuracy of {{ $labels.model }} has fallen to {{ $value | humanizePercentage }}."
          runbook: docs/runbook.md#voronoidaccuracyfalling

      - alert: VoronoidDeadNeurons
        expr: model:voronoid_idle_neurons:ratio1h > 0.5
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the neurons of {{ $labels.model }} win nothing."
          runbook: docs/runbook.md#voronoiddeadneurons

      - alert: VoronoidNotReady
        expr: model:voronoid_ready:min == 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has seen too little traffic to judge novelty or drift."
          runbook: docs/runbook.md#voronoidnotready

      - alert: VoronoidModelDamaged
        expr: max by (model) (voronoid_model_damaged) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The stored model {{ $labels.model }} cannot be read."
          runbook: docs/runbook.md#voronoidmodeldamaged

  - name: voronoid-servers
    rules:
      # The rate also catches a disk that fails and recovers between scrapes.
      - alert: VoronoidStoreFailing
        expr: max by (instance) (voronoid_store_failing == 1 or rate(voronoid_store_failures_total[2m]) > 0)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store."
          runbook: docs/runbook.md#voronoidstorefailing

      - alert: VoronoidErrors
        expr: |
          sum by (instance) (instance_code:voronoid_requests:rate5m{code!~"OK|CANCELLED"})
            / sum by (instance) (instance_code:voronoid_requests:rate5m) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.instance }} fail."
          runbook: docs/runbook.md#voronoiderrors

      - alert: VoronoidSlow
        expr: instance_method:voronoid_request_duration_seconds:p99_5m > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The 99th percentile of {{ $labels.method }} on {{ $labels.instance }} is over half a second."
          runbook: docs/runbook.md#voronoidslow

      - alert: VoronoidDown
        expr: up{job="voronoid"} == 0 or absent(up{job="voronoid"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any server" }}.'
          runbook: docs/runbook.md#voronoiddown
