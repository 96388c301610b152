"""The pipes of which connectors are made. Each takes a batch and gives one."""
