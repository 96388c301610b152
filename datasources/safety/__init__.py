"""Safe loading: full feeds, guards, undo, and edits by hand."""
