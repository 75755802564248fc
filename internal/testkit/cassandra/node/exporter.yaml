# The exporter reads only these, since all of a node's thousands of metrics would take much of its CPU.
includeObjectNames: ["org.apache.cassandra.metrics:type=Client,name=RequestDispatched"]
rules:
  - {pattern: ".*<>Count", name: cassandra_client_requests_total, type: COUNTER}
