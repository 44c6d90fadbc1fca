# For `promtool test rules`.
rule_files: [alerts.yaml]
tests:
  - name: a fleet that two hosts report stuck raises one alert, and a well one none
    interval: 1m
    input_series:
      - { series: 'berth_fleet_stuck{namespace="games",name="arena",job="worker"}', values: 1x10 }
      - { series: 'berth_fleet_stuck{namespace="games",name="arena",job="host"}', values: 1x10 }
      - { series: 'berth_fleet_stuck{namespace="games",name="lobby",job="host"}', values: 0x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: BerthFleetStuck }
      - eval_time: 6m
        alertname: BerthFleetStuck
        exp_alerts:
          - exp_labels: { severity: warning, namespace: games, name: arena }
            exp_annotations: { summary: Fleet games/arena is stuck. `berth status` says why. }
  - name: a fleet without Ready servers alerts unless it is scaled to zero
    interval: 1m
    input_series:
      - { series: 'agones_fleets_replicas_count{namespace="games",name="busy",type="ready"}', values: 0x10 }
      - { series: 'agones_fleets_replicas_count{namespace="games",name="busy",type="desired"}', values: 5x10 }
      - { series: 'agones_fleets_replicas_count{namespace="games",name="off",type="ready"}', values: 0x10 }
      - { series: 'agones_fleets_replicas_count{namespace="games",name="off",type="desired"}', values: 0x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: BerthFleetHasNoReadyServer
        exp_alerts:
          - exp_labels: { severity: warning, namespace: games, name: busy }
            exp_annotations: { summary: Fleet games/busy cannot start a new match. }
  - name: a full fleet is not counted as a failure
    interval: 1m
    input_series:
      - { series: 'berth_allocation_refusals_total{reason="Full"}', values: 0+50x20 }
      - { series: 'berth_allocation_refusals_total{reason="Unavailable"}', values: 0+10x20 }
      - { series: agones_gameserver_allocations_duration_seconds_count, values: 0+100x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: BerthAllocationsFailing
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 10% of allocations fail through no fault of the caller. }
