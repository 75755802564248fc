# Alerts on tideline-controller's metrics. docs/runbook.md has a section for each.
# Scrape it with honor_labels, so that the label service stays the controller's own.
groups:
  - name: tideline-controller
    rules:
      - alert: TidelinePromiseBroken
        expr: max by (service) (tideline_controller_cautious{cause="promise"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} is served worse than its policy promised, so the cautious rule has taken over."
      - alert: TidelineResizeStuck
        expr: max by (service) (tideline_controller_stuck and tideline_controller_leading == 1) == 1 and on (service) tideline_controller_info{mode!="shadow"}
        labels: {severity: critical}
        annotations:
          summary: "A resize of {{ $labels.service }} is taking too long, or keeps failing."
      - alert: TidelineNotDeciding
        expr: |
          (max by (service) (tideline_controller_ready and tideline_controller_leading == 1) == 0 or max by (service) (tideline_controller_leading) == 0)
          and on (service) tideline_controller_info{mode="act"}
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Nothing is deciding the size of {{ $labels.service }}, so it will not grow."
      - alert: TidelineControllerDown
        expr: absent(tideline_controller_services)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of the controller is being scraped."
      - alert: TidelinePolicyTooOld
        expr: max by (service) (tideline_controller_cautious{cause="age"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The policy of {{ $labels.service }} is past policy.max_age, so the cautious rule has taken over."
      - alert: TidelineSourceFailing
        expr: max by (service, source) (tideline_controller_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The controller's source {{ $labels.source }} is failing for {{ or $labels.service \"the whole fleet\" }}."
      - alert: TidelineLeftPaused
        expr: max by (service) (tideline_controller_paused) == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has been paused for 12 hours, and does not grow."
