target: {{.Target}}
sizes: [3, 4, 5, 6]
load:
  command: {{.More.Command}}
  rates_per_node: {{.More.Rates}}
  duration: 10s
