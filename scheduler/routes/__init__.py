"""Routes, and the handlers that they name."""
