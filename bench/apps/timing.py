#!/usr/bin/env python3
"""The two times that an application reports."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

seconds: dict[str, float] = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start


def report() -> None:
    print(f"cold_s={seconds['cold']:.3f} steady_s={seconds['steady']:.3f}")
