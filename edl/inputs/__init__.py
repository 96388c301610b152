"""A Request's input: taking it in, and keeping it."""
