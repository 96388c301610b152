processes:
  - key: prices
    processor: prices
    options: {highest: "5000"}
    storage_location: archive
    has_output: true
    outputs:
      - {type: journal}
