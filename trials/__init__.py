"""Trials that both the tests and the benchmarks run."""
