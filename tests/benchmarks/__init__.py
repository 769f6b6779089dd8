"""Benchmarks, as ratios to a floor or a peer in the same run: `python -m tests.benchmarks`.

A topic is a module `bench_<topic>.py` whose `run()` yields rows (see harness.Row).
"""
