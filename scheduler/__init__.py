"""Jobs, queue listeners and account settings."""
