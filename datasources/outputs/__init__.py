"""Keeping the receivers of a Process's outputs equal to the dataset that it loads."""
