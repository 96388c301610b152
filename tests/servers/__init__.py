"""Throwaway servers on loopback. They need no pytest, so the benchmarks use them too."""
