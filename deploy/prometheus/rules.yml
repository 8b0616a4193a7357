# A model's series are joined by its name, whichever server holds it.
groups:
  # A model's counters are stored with it, so a crash or a rollback sets them back, but not to 0. rate() would take all
  # that remains for new traffic, so a window with such a fall is left out.
  - name: voronoid-rates
    rules:
      - record: model:voronoid_vectors:rate5m
        expr: sum by (model) (rate(voronoid_vectors_total[5m]) unless resets(voronoid_vectors_total[5m]) > 0)
      - record: model:voronoid_learned_vectors:rate5m
        expr: |
          sum by (model) (rate(voronoid_learned_vectors_total[5m]) unless resets(voronoid_learned_vectors_total[5m]) > 0)
      # The share that was flagged. Absent while there is no traffic, or while nothing can be flagged yet.
      - record: model:voronoid_novel_vectors:ratio_rate5m
        expr: |
          sum by (model) (rate(voronoid_novel_vectors_total[5m]) unless resets(voronoid_novel_vectors_total[5m]) > 0)
            / (model:voronoid_vectors:rate5m > 0)
          and on (model) voronoid_ready{part="novelty"} == 1
      - record: model:voronoid_judged_answers:increase1h
        expr: |
          sum by (model) (
            increase(voronoid_judged_answers_total[1h]) unless resets(voronoid_judged_answers_total[1h]) > 0
          )

  # These hold their value through a restart or a move of up to two minutes, so that a hold time does not start again.
  - name: voronoid-states
    rules:
      - record: model:voronoid_drifting:max
        expr: max by (model) (last_over_time(voronoid_drifting[2m]))
      - record: model:voronoid_candidates:max
        expr: max by (model) (last_over_time(voronoid_candidates[2m]))
      - record: model:voronoid_ready:min
        expr: min by (model) (last_over_time(voronoid_ready[2m]))
      - record: model:voronoid_recent_accuracy:max
        expr: max by (model) (last_over_time(voronoid_recent_accuracy[2m]))

  - name: voronoid-neurons
    interval: 1m # this reads a series for each neuron
    rules:
      # The share of neurons that won nothing in an hour that had at least 20 vectors for each. It counts the slots that
      # did win, since a removed neuron leaves its slot behind.
      - record: model:voronoid_idle_neurons:ratio1h
        expr: |
          1 - count by (model) (
            max by (model, slot) (voronoid_neuron_wins_total) > 0
            unless max by (model, slot) (voronoid_neuron_wins_total)
              == max by (model, slot) (voronoid_neuron_wins_total offset 1h)
          ) / max by (model) (voronoid_neurons)
          and max by (model) (voronoid_vectors_total) - max by (model) (voronoid_vectors_total offset 1h)
            >= 20 * max by (model) (voronoid_neurons)

  - name: voronoid-requests
    rules:
      - record: instance_code:voronoid_requests:rate5m
        expr: sum by (instance, code) (rate(voronoid_requests_total[5m]))
      # Only the calls that carry vectors or labels: an upload or a download takes as long as its file needs.
      - record: instance_method:voronoid_request_duration_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (instance, method, le) (
            rate(voronoid_request_duration_seconds_bucket{method=~"(Learn|Classify)(Stream)?|Feedback|ModelInfer"}[5m])
          )) >= 0
