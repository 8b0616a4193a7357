# promtool test rules tests/deploy/alert_cases.yml
# "5+2x3" is 5 7 9 11, one value a minute, and "_" is a missed scrape.
rule_files: [../../deploy/prometheus/rules.yml, ../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
# Otherwise the order is random, and an alert may read a rule's previous value.
group_eval_order:
  [voronoid-rates, voronoid-states, voronoid-neurons, voronoid-requests, voronoid-models, voronoid-servers]

tests:
  - name: drift that lasts through a move, beside a false alarm that passes
    interval: 1m
    input_series:
      - {series: 'voronoid_drifting{model="m", instance="a"}', values: 0 1 1 1 stale}
      - {series: 'voronoid_drifting{model="m", instance="b"}', values: _x5 1x10}
      - {series: 'voronoid_drifting{model="brief"}', values: 0 0 0 1 1 1 1 0x10}
    alert_rule_test:
      - {alertname: VoronoidDrifting, eval_time: 5m}
      - alertname: VoronoidDrifting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: The traffic of m differs from its reference.
              runbook: docs/runbook.md#voronoiddrifting

  - name: a surge of flags, beside a model that is set to flag as much and one with a trickle of traffic
    interval: 1m
    input_series:
      - {series: 'voronoid_vectors_total{model="m"}', values: 0+1000x20}
      - {series: 'voronoid_novel_vectors_total{model="m"}', values: 0+200x20}
      - {series: 'voronoid_flag_rate{model="m"}', values: 0.01x20}
      - {series: 'voronoid_ready{model="m", part="novelty"}', values: 1x20}
      - {series: 'voronoid_vectors_total{model="wary"}', values: 0+1000x20}
      - {series: 'voronoid_novel_vectors_total{model="wary"}', values: 0+200x20}
      - {series: 'voronoid_flag_rate{model="wary"}', values: 0.2x20}
      - {series: 'voronoid_ready{model="wary", part="novelty"}', values: 1x20}
      - {series: 'voronoid_vectors_total{model="trickle"}', values: 0+2x20}
      - {series: 'voronoid_novel_vectors_total{model="trickle"}', values: 0+1x20}
      - {series: 'voronoid_flag_rate{model="trickle"}', values: 0.01x20}
      - {series: 'voronoid_ready{model="trickle", part="novelty"}', values: 1x20}
    alert_rule_test:
      - {alertname: VoronoidFlagSurge, eval_time: 10m}
      - alertname: VoronoidFlagSurge
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: m flags 20% of its traffic.
              runbook: docs/runbook.md#voronoidflagsurge

  - name: candidates that wait, beside one that is reviewed
    interval: 1m
    input_series:
      - {series: 'voronoid_candidates{model="m"}', values: 2x70}
      - {series: 'voronoid_candidates{model="reviewed"}', values: 1x50 0x20}
    alert_rule_test:
      - {alertname: VoronoidCandidatesWaiting, eval_time: 59m}
      - alertname: VoronoidCandidatesWaiting
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, model: m}
            exp_annotations:
              summary: m has 2 candidate(s) to review.
              runbook: docs/runbook.md#voronoidcandidateswaiting

  - name: accuracy that falls, beside one that was always low and one that rests on few labels
    interval: 1m
    input_series:
      - {series: 'voronoid_recent_accuracy{model="m"}', values: 0.95x59 0.7x30}
      - {series: 'voronoid_judged_answers_total{model="m"}', values: 0+100x90}
      - {series: 'voronoid_recent_accuracy{model="hard"}', values: 0.6x90}
      - {series: 'voronoid_judged_answers_total{model="hard"}', values: 0+100x90}
      - {series: 'voronoid_recent_accuracy{model="few"}', values: 0.95x59 0.7x30}
      - {series: 'voronoid_judged_answers_total{model="few"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: VoronoidAccuracyFalling, eval_time: 70m}
      - alertname: VoronoidAccuracyFalling
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: The accuracy of m has fallen to 70%.
              runbook: docs/runbook.md#voronoidaccuracyfalling

  - name: neurons that win nothing, beside empty slots and a model with little traffic
    interval: 1m
    input_series:
      - {series: 'voronoid_neurons{model="m"}', values: 4x190}
      - {series: 'voronoid_vectors_total{model="m"}', values: 9+100x190}
      - {series: 'voronoid_neuron_wins_total{model="m", slot="0"}', values: 0+100x190}
      - {series: 'voronoid_neuron_wins_total{model="m", slot="1"}', values: 9x190}
      - {series: 'voronoid_neuron_wins_total{model="m", slot="2"}', values: 0x190}
      - {series: 'voronoid_neuron_wins_total{model="m", slot="3"}', values: 0x190}
      - {series: 'voronoid_neurons{model="pruned"}', values: 1x190}
      - {series: 'voronoid_vectors_total{model="pruned"}', values: 9+100x190}
      - {series: 'voronoid_neuron_wins_total{model="pruned", slot="0"}', values: 0+100x190}
      - {series: 'voronoid_neuron_wins_total{model="pruned", slot="1"}', values: 9x190}
      - {series: 'voronoid_neuron_wins_total{model="pruned", slot="2"}', values: 0x190}
      - {series: 'voronoid_neurons{model="quiet"}', values: 4x190}
      - {series: 'voronoid_vectors_total{model="quiet"}', values: 0+1x190}
      - {series: 'voronoid_neuron_wins_total{model="quiet", slot="0"}', values: 0+1x190}
      - {series: 'voronoid_neuron_wins_total{model="quiet", slot="1"}', values: 0x190}
      - {series: 'voronoid_neuron_wins_total{model="quiet", slot="2"}', values: 0x190}
      - {series: 'voronoid_neuron_wins_total{model="quiet", slot="3"}', values: 0x190}
    alert_rule_test:
      - {alertname: VoronoidDeadNeurons, eval_time: 170m}
      - alertname: VoronoidDeadNeurons
        eval_time: 185m
        exp_alerts:
          - exp_labels: {severity: info, model: m}
            exp_annotations:
              summary: 75% of the neurons of m win nothing.
              runbook: docs/runbook.md#voronoiddeadneurons

  - name: a model that stays unready, beside one that gets there
    interval: 1m
    input_series:
      - {series: 'voronoid_ready{model="m", part="novelty"}', values: 1x370}
      - {series: 'voronoid_ready{model="m", part="drift"}', values: 0x370}
      - {series: 'voronoid_ready{model="slow", part="drift"}', values: 0x300 1x70}
    alert_rule_test:
      - {alertname: VoronoidNotReady, eval_time: 5h}
      - alertname: VoronoidNotReady
        eval_time: 365m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: m has seen too little traffic to judge novelty or drift.
              runbook: docs/runbook.md#voronoidnotready

  - name: a damaged model, beside one that is rolled back at once
    interval: 1m
    input_series:
      - {series: 'voronoid_model_damaged{model="m"}', values: 1x5}
      - {series: 'voronoid_model_damaged{model="mended"}', values: 1 stale}
    alert_rule_test:
      - {alertname: VoronoidModelDamaged, eval_time: 0m}
      - alertname: VoronoidModelDamaged
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, model: m}
            exp_annotations:
              summary: The stored model m cannot be read.
              runbook: docs/runbook.md#voronoidmodeldamaged

  - name: a full disk and one that keeps failing, beside one that failed once
    interval: 1m
    input_series:
      - {series: 'voronoid_store_failing{instance="full"}', values: 1x9}
      - {series: 'voronoid_store_failures_total{instance="full"}', values: 1x9}
      - {series: 'voronoid_store_failing{instance="flaky"}', values: 0x9}
      - {series: 'voronoid_store_failures_total{instance="flaky"}', values: 0+1x9}
      - {series: 'voronoid_store_failing{instance="once"}', values: 0x9}
      - {series: 'voronoid_store_failures_total{instance="once"}', values: 0 0 0 1x6}
    alert_rule_test:
      - {alertname: VoronoidStoreFailing, eval_time: 2m}
      - alertname: VoronoidStoreFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: full}
            exp_annotations:
              summary: full cannot write to its store.
              runbook: docs/runbook.md#voronoidstorefailing
          - exp_labels: {severity: critical, instance: flaky}
            exp_annotations:
              summary: flaky cannot write to its store.
              runbook: docs/runbook.md#voronoidstorefailing

  - name: many errors, beside a few and callers that leave
    interval: 1m
    input_series:
      - {series: 'voronoid_requests_total{instance="a", code="OK"}', values: 0+90x20}
      - {series: 'voronoid_requests_total{instance="a", code="INTERNAL"}', values: 0+10x20}
      - {series: 'voronoid_requests_total{instance="b", code="OK"}', values: 0+90x20}
      - {series: 'voronoid_requests_total{instance="b", code="INVALID_ARGUMENT"}', values: 0+1x20}
      - {series: 'voronoid_requests_total{instance="b", code="CANCELLED"}', values: 0+50x20}
    alert_rule_test:
      - {alertname: VoronoidErrors, eval_time: 10m}
      - alertname: VoronoidErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: 10% of the requests to a fail.
              runbook: docs/runbook.md#voronoiderrors

  - name: slow learning, beside quick answers and long uploads
    interval: 1m
    input_series:
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="Learn", le="0.5"}', values: 0+90x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="Learn", le="1"}', values: 0+100x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="Learn", le="+Inf"}', values: 0+100x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="Classify", le="0.5"}', values: 0+100x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="Classify", le="1"}', values: 0+100x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="Classify", le="+Inf"}', values: 0+100x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="UploadModel", le="0.5"}', values: 0+0x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="UploadModel", le="1"}', values: 0+100x20}
      - {series: 'voronoid_request_duration_seconds_bucket{instance="a", method="UploadModel", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {alertname: VoronoidSlow, eval_time: 10m}
      - alertname: VoronoidSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, method: Learn}
            exp_annotations:
              summary: The 99th percentile of Learn on a is over half a second.
              runbook: docs/runbook.md#voronoidslow

  - name: a server that is down, beside one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="voronoid", instance="a"}', values: 1 0x5}
      - {series: 'up{job="voronoid", instance="b"}', values: 1 1 0 0 1 1}
    alert_rule_test:
      - {alertname: VoronoidDown, eval_time: 2m}
      - alertname: VoronoidDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: voronoid, instance: a}
            exp_annotations:
              summary: Prometheus cannot scrape a.
              runbook: docs/runbook.md#voronoiddown

  - name: no server to scrape
    interval: 1m
    input_series: []
    alert_rule_test:
      - {alertname: VoronoidDown, eval_time: 1m}
      - alertname: VoronoidDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: voronoid}
            exp_annotations:
              summary: Prometheus cannot scrape any server.
              runbook: docs/runbook.md#voronoiddown

  # The model is healthy, but half of all that it ever saw was flagged.
  - name: a crash, a rollback, its undoing and a move raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="voronoid", instance="a"}', values: 1x70 0 1x250}
      - {series: 'voronoid_vectors_total{model="m", instance="a"}', values: 1060000+1000x70 _ 1129000+1000x40 1000000+1000x40 1300000+1000x40 stale}
      - {series: 'voronoid_vectors_total{model="m", instance="b"}', values: _x196 1341000+1000x100}
      - {series: 'voronoid_novel_vectors_total{model="m", instance="a"}', values: 500600+10x70 _ 501290+10x40 500000+10x40 503000+10x40 stale}
      - {series: 'voronoid_novel_vectors_total{model="m", instance="b"}', values: _x196 503410+10x100}
      - {series: 'voronoid_judged_answers_total{model="m", instance="a"}', values: 1060000+1000x70 _ 1129000+1000x40 1000000+1000x40 1300000+1000x40 stale}
      - {series: 'voronoid_judged_answers_total{model="m", instance="b"}', values: _x196 1341000+1000x100}
      - {series: 'voronoid_neuron_wins_total{model="m", instance="a", slot="0"}', values: 530000+500x70 _ 564500+500x40 500000+500x40 650000+500x40 stale}
      - {series: 'voronoid_neuron_wins_total{model="m", instance="b", slot="0"}', values: _x196 670500+500x100}
      - {series: 'voronoid_neuron_wins_total{model="m", instance="a", slot="1"}', values: 530000+500x70 _ 564500+500x40 500000+500x40 650000+500x40 stale}
      - {series: 'voronoid_neuron_wins_total{model="m", instance="b", slot="1"}', values: _x196 670500+500x100}
      - {series: 'voronoid_neurons{model="m"}', values: 2x300}
      - {series: 'voronoid_flag_rate{model="m"}', values: 0.01x300}
      - {series: 'voronoid_recent_accuracy{model="m"}', values: 0.9x300}
      - {series: 'voronoid_ready{model="m", part="novelty"}', values: 1x300}
      - {series: 'voronoid_store_failures_total{instance="a"}', values: 7x70 _ 0x220}
      - {series: 'voronoid_requests_total{instance="a", code="OK"}', values: 0+100x70 _ 0+100x220}
      - {series: 'voronoid_requests_total{instance="a", code="INTERNAL"}', values: 9000x70 stale _x9 1x210}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[5h])', eval_time: 290m, exp_samples: []}
      # Nor does a fall show as a burst of traffic.
      - {expr: 'max_over_time(model:voronoid_vectors:rate5m[150m]) > 17', eval_time: 150m, exp_samples: []}
      - expr: round(60 * model:voronoid_vectors:rate5m)
        eval_time: 210m
        exp_samples: [{labels: '{model="m"}', value: 1000}]
