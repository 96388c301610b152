"""Outbound sync: a change is captured, waits in the backlog, and leaves in a Request of its stream."""
