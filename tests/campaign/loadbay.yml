x-fields: &fields {sku: text, version: integer, price: decimal}
x-small: &small {record_size: 20, commit_items: 5}
datasets:
  - {key: pushed, key_fields: [sku], fields: *fields}
  - {key: filed, key_fields: [sku], fields: *fields}
  - {key: queued, key_fields: [sku], fields: *fields}
processes:
  - {key: load-pushed, processor: load-dataset, options: {dataset: pushed}, <<: *small}
  - {key: load-queued, processor: load-dataset, options: {dataset: queued}, <<: *small}
  - {key: receipts, processor: receipts, <<: *small}
connectors:
  - id: prices
    pipes:
      - {name: Map, properties: {rename: {article: sku}}}
      - {name: Filter, properties: {condition: "sku <> 'unwanted'"}}
      - {name: LoadDataset, properties: {dataset: filed}}
  - id: catalogue
    pipes:
      - {name: Map, properties: {rename: {id: sku, name: version}, only: [sku, version, price]}}
      - {name: LoadDataset, properties: {dataset: pushed}}
storages:
  - {key: inbox, type: folder, options: {root: "$inbox"}}
sources:
  - {key: shop, type: push, process: load-pushed}
  - key: supplier
    type: remote
    storage: inbox
    filename: "*.csv"
    every_file: true
    quiet_seconds: 0
    archive: /done
    process: prices
jobs:
  - {name: collect, source: supplier, cron: "* * * * *"}
routes:
  - {name: sale, handler: till}
listeners:
  events:
    name: CAMPAIGN_QUEUE
    type: redis
    fluent-account: default
    connection: {url: {env: CAMPAIGN_QUEUE_URL}}
    pool-size: 2
    retry: 1
    visibility-timeout: 1
    props: {process: load-queued}
streams:
  - key: to-shop
    dataset: pushed
    destination: {type: rest, url: "$receiver", timeout: 2}
    batch: true
    batch_limit: 20
    grouping_timeout_ms: 200
    batch_release_timeout_ms: 200
    max_retries: 20
