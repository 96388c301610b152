"""The fault campaign: everything at work through random faults, judged by an independent model."""
