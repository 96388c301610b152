"""Datasets: real, typed SQL tables that data lands in with no code written."""
