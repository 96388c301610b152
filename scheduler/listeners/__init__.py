"""Queue listeners: messages from a broker become Requests."""
