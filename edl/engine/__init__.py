"""The engine. A Request is submitted, read, started in its turn, applied Line by Line, and ended."""
