"""The push protocol. `calls.push` takes one call."""
