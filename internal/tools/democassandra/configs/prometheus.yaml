global: {scrape_interval: 1s, scrape_timeout: 1s}
scrape_configs:
  - job_name: demand
    static_configs: [{targets: ["{{.Exporter}}"]}]
  - job_name: cassandra
    file_sd_configs: [{files: ["{{.Discovery}}"]}]
