service: ring
mode: act
listen: "{{.Controller}}"
state: state
policy: {{.More.Policy}}
monitor:
  step: {{.Step}}
  prometheus:
    url: "http://{{.Prometheus}}"
    queries:
      load: '{{.DemandQuery}}'
      throughput: sum(rate(cassandra_client_requests_total[$__interval]))
target: {{.Target}}
limits: {floor: {{.Min}}, ceiling: {{.Max}}, pause_file: pause}
