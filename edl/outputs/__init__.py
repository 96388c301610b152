"""Where a Process sends what it has done."""
