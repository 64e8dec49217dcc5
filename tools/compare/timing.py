"""The timing method: graphs over inputs too large for the L2 cache, replayed in turn."""

import statistics
from collections.abc import Collection

import torch
from workloads import Launch, Tensors, Workload

import gemmrt

ROTATED_BYTES = 160 << 20
MIN_SETS, MAX_SETS = 2, 96
MIN_LAUNCHES = 8
WARM_UPS, REPLAYS = 2, 11


def _rotation(workload: Workload) -> list[Tensors]:
    """The set of operands for each launch of a graph."""
    count = min(max(-(-ROTATED_BYTES // workload.input_bytes), MIN_SETS), MAX_SETS)
    sets = [workload.tensors]
    sets += [{name: t.clone() for name, t in workload.tensors.items()} for _ in range(count - 1)]
    return sets * -(-MIN_LAUNCHES // count)


def _capture(launch: Launch, rotation: list[Tensors]) -> torch.cuda.CUDAGraph:
    launch(rotation[0])  # opens the device, and compiles if the contender does that
    # Not torch.cuda.graph, which empties the allocator's cache and takes longer than the timing.
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        for tensors in rotation:
            launch(tensors)
    finally:
        graph.capture_end()
    return graph


def _replay_in_turn(graphs: dict[str, torch.cuda.CUDAGraph]) -> dict[str, float]:
    """The median milliseconds of each. All are enqueued first, so that the GPU never waits."""
    names = list(graphs)
    events: dict[str, list[list[torch.cuda.Event]]] = {name: [] for name in names}
    for turn in range(WARM_UPS + REPLAYS):
        for place in range(len(names)):
            name = names[(turn + place) % len(names)]
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            graphs[name].replay()
            stop.record()
            events[name].append([start, stop])
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(stop) for start, stop in pairs[WARM_UPS:])
        for name, pairs in events.items()
    }


def measure(workload: Workload, wanted: Collection[str]) -> tuple[dict[str, float], list[str]]:
    """Gives the microseconds per launch of the contenders that are right, and the others' faults.

    The current stream must not be the default one, which cannot be captured.
    """
    rotation = _rotation(workload)
    graphs, faults = {}, []
    for name, launch in workload.launches.items():
        if name not in wanted:
            continue
        try:
            graph = _capture(launch, rotation)
        except (gemmrt.Error, RuntimeError) as error:
            faults.append(f"{name}: {error}")
            continue
        workload.tensors["out"].view(torch.uint8).fill_(0xFF)  # NaN in every dtype
        graph.replay()
        if (excess := workload.error(name)) <= 1:
            graphs[name] = graph
        else:
            faults.append(f"{name}: wrong result, {excess:.3g} times the allowed error")
    times = _replay_in_turn(graphs)
    return {name: 1000 * time / len(rotation) for name, time in times.items()}, faults
