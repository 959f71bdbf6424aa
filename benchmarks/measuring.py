"""Running one measurement in a fresh process, and summing up many with an interval."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress

import numpy as np
import psutil
from scipy.stats import binomtest


def isolated(function, *arguments, environment=None, **options):
    """What `function` returns, and the most memory in MB that its process and their children held."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _configure, [environment or {}]) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        job, peak = pool.submit(function, *arguments, **options), 0
        while wait([job], timeout=0.2).not_done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in [worker, *worker.children(recursive=True)]))
    return job.result(), round(peak / 1e6)


def seconds(work, repeats=1):
    """The median time of `work()`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def with_interval(groups, statistic=np.mean):
    """A statistic of all the rows, with its 95% interval from resampling whole groups, as text."""
    groups, rng = [np.asarray(group) for group in groups], np.random.default_rng(0)
    draws = rng.integers(len(groups), size=(2000, len(groups)))
    low, high = np.nanquantile(
        [statistic(np.concatenate([groups[at] for at in draw])) for draw in draws], [0.025, 0.975]
    )
    return f"{statistic(np.concatenate(groups)):.3f} ({low:.3f} to {high:.3f})"


def share(outcomes):
    """How many are true, with a 95% Wilson interval, as text."""
    low, high = binomtest(int(sum(outcomes)), len(outcomes)).proportion_ci(method="wilson")
    return f"{sum(outcomes)} of {len(outcomes)} ({low:.2f} to {high:.2f})"


def _configure(environment):
    os.environ.update(environment)
