"""Benchmarks. `docs/benchmarks.md` gives their commands, method and results."""
