"""Timing a call, for the scripts beside this one."""

import statistics
import time


def timed(function, *arguments, repeats=1, clock=time.process_time, **options):
    """The result, and the median of its times. Those are CPU seconds of all threads, by default."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = function(*arguments, **options)
        seconds.append(clock() - start)
    return result, statistics.median(seconds)
