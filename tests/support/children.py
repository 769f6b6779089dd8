"""Ends the child processes that wait for work, as their timers would."""

import sys


def end_idle_children():
    if pool := sys.modules.get("viewer.workers.pool"):
        for child in list(pool._idle):
            pool._end_if_idle(child)
