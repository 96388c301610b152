"""The places that a stream can keep in step."""
