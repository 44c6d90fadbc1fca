# Prometheus rules. docs/operations.md says what to do about each.
# Gauges may come from both the Worker and the Node host, so they are merged with max.
groups:
  - name: berth
    rules:
      - alert: BerthMetricsMissing
        expr: absent(berth_cluster_up)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No host gives Berth's gauges, so most of these alerts cannot fire.
      - alert: BerthClusterUnreadable
        expr: min by (cluster, job) (berth_cluster_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} cannot read the API server of cluster {{ $labels.cluster }}."
      - alert: BerthNotReconciling
        expr: max by (cluster) (berth_reconcile_age_seconds) > 90
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Nothing reconciles cluster {{ $labels.cluster }}, so no server is replaced.
      - alert: BerthFleetStuck
        expr: max by (cluster, namespace, name) (berth_fleet_stuck) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Fleet {{ $labels.namespace }}/{{ $labels.name }} is stuck. `berth status` says why.
      - alert: BerthFleetHasNoReadyServer
        expr: >-
          max by (cluster, namespace, name) (agones_fleets_replicas_count{type="ready"}) == 0
          and max by (cluster, namespace, name) (agones_fleets_replicas_count{type="desired"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Fleet {{ $labels.namespace }}/{{ $labels.name }} cannot start a new match.
      - alert: BerthAutoscalerAtMaximum
        expr: >-
          max by (cluster, namespace, name) (agones_fleet_autoscalers_desired_replicas_count)
          >= max by (cluster, namespace, name) (agones_fleet_autoscalers_buffer_limits{type="max"})
          and max by (cluster, namespace, name) (agones_fleet_autoscalers_limited) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Autoscaler {{ $labels.namespace }}/{{ $labels.name }} wants more than its maxReplicas.
      - alert: BerthAllocationsFailing
        expr: >-
          sum(rate(berth_allocation_refusals_total{reason=~"Unavailable|Overloaded|InDoubt|HomeUnreachable|Internal"}[5m]))
          / sum(rate(agones_gameserver_allocations_duration_seconds_count[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of allocations fail through no fault of the caller."
      - alert: BerthFailingOver
        expr: sum by (from) (rate(berth_allocation_failovers_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Allocations are passing over cluster {{ $labels.from }}.
      - alert: BerthAllocationConflicts
        expr: >-
          sum(rate(berth_conflicts_total{writer="allocator"}[5m]))
          / sum(rate(agones_gameserver_allocations_duration_seconds_count[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: An allocation loses {{ $value | humanize }} races on average.
      - alert: BerthTickBudgetLow
        expr: >-
          sum(rate(berth_tick_budget_used_ratio_sum[10m])) / sum(rate(berth_tick_budget_used_ratio_count[10m])) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Ticks spend {{ $value | humanizePercentage }} of their requests.
