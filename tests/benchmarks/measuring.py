import time

import numpy as np

LEAST_TURNS = 1


def in_turn(contenders, seconds=1.0, most=7, clock=time.perf_counter):
    """Each function's best time and last result. They take turns until each has had `seconds`."""
    times, results = {name: [] for name in contenders}, {}
    for turn in range(max(most, LEAST_TURNS)):
        for name, function in contenders.items():
            if turn < LEAST_TURNS or sum(times[name]) < seconds:
                time.sleep(0.02)  # lets the last library's threads stop spinning
                start = clock()
                results[name] = function()
                times[name].append(clock() - start)
    return {name: min(each) for name, each in times.items()}, results


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}" if seconds * scale < 999 else f"{seconds * scale:.0f} {unit}"


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))
