"""What `loadbay serve` runs in one process: web, workers and beat."""
