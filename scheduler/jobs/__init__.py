"""Jobs: their schedules, triggers, runs and date ranges."""
