"""The timing method: graphs over inputs too large for the cache, replayed in turn."""

import statistics
import time
from collections.abc import Callable, Collection

import torch
from workload import Launch, Tensors, Workload

MIN_LAUNCHES = 8
# The replay that is checked is a warm-up too.
WARM_UPS, REPLAYS = 1, 11
_FOREIGN_ALONE = ""

Replay = Callable[[], object]


class DeviceLostError(Exception):
    """A contender has faulted, after which the process can launch nothing more."""


def _rotation(workload: Workload) -> list[Tensors]:
    """The operands of each launch. The count is even, so a replay leaves the activations as is."""
    sets = {name: tuple(each) for name, each in workload.sets.items()}
    longest = max(map(len, sets.values()))
    count = longest * -(-MIN_LAUNCHES // longest)
    count += count % 2 if workload.activations is not None else 0
    return [{name: each[i % len(each)] for name, each in sets.items()} for i in range(count)]


def _negation(activations: torch.Tensor | None) -> Callable[[], object]:
    if activations is None:
        return lambda: None
    if activations.itemsize == 1:  # PyTorch has no fp8 arithmetic
        as_bytes = activations.view(torch.uint8)
        return lambda: as_bytes.bitwise_xor_(0x80)
    return activations.neg_


def _capture(launch: Launch, foreign: Callable[[], object], rotation: list[Tensors]) -> Replay:
    def launch_all() -> None:
        for tensors in rotation:
            foreign()
            launch(tensors)

    launch(rotation[0])  # opens the device, and compiles if the contender does that
    if not rotation[0]["out"].is_cuda:
        return launch_all
    # Not torch.cuda.graph, which empties the allocator's cache and takes longer than the timing.
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        launch_all()
    finally:
        graph.capture_end()
    return graph.replay


def _lap(replay: Replay, on_gpu: bool) -> Callable[[], float]:
    """Enqueues a replay, and gives what reads its microseconds once the device is done."""
    if not on_gpu:
        began = time.perf_counter()
        replay()
        seconds = time.perf_counter() - began
        return lambda: 1e6 * seconds
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    replay()
    stop.record()
    return lambda: 1e3 * float(start.elapsed_time(stop))


def replay_in_turn(replays: dict[str, Replay], on_gpu: bool) -> dict[str, float]:
    """The median microseconds of each. All are enqueued first, so that the GPU never waits."""
    names = list(replays)
    laps: dict[str, list[Callable[[], float]]] = {name: [] for name in names}
    for turn in range(WARM_UPS + REPLAYS):
        for place in range(len(names)):
            name = names[(turn + place) % len(names)]
            laps[name].append(_lap(replays[name], on_gpu))
    _wait(on_gpu, "")
    return {name: statistics.median(lap() for lap in laps[name][WARM_UPS:]) for name in names}


def _wait(on_gpu: bool, suspect: str) -> None:
    try:
        if on_gpu:
            torch.cuda.synchronize()
    except RuntimeError as error:
        raise DeviceLostError(suspect, str(error).partition("\n")[0]) from error


def measure(workload: Workload, wanted: Collection[str]) -> tuple[dict[str, float], list[str]]:
    """Gives the microseconds per launch of the contenders that are right, and the others' faults.

    The current stream must not be the default one, which cannot be captured.
    """
    rotation, foreign = _rotation(workload), _negation(workload.activations)
    checked = rotation[-1]
    on_gpu = checked["out"].is_cuda
    replays, faults = {}, []
    if workload.activations is not None:
        foreign()  # loads its kernel, which cannot happen under capture
        replays[_FOREIGN_ALONE] = _capture(lambda _: None, foreign, rotation)
    for name, launch in workload.launches.items():
        contender = name.partition("/")[0]
        if contender not in wanted:
            continue
        try:
            replay = _capture(launch, foreign, rotation)
            checked["out"].view(torch.uint8).fill_(0xFF)  # NaN in every dtype
            replay()
            if (excess := workload.error(name, checked)) <= 1:
                replays[name] = replay
            else:
                faults.append(f"{name}: wrong result, {excess:.3g} times the allowed error")
        except Exception as error:  # whatever a peer raises, the others are still worth timing
            _wait(on_gpu, contender)
            faults.append(f"{name}: {type(error).__name__}: {error}")

    totals = replay_in_turn(replays, on_gpu)
    foreign_alone = totals.pop(_FOREIGN_ALONE, 0.0)
    times = {} if workload.floor is None else {"floor": workload.floor}
    for name in sorted(totals, key=totals.__getitem__):
        times.setdefault(name.partition("/")[0], (totals[name] - foreign_alone) / len(rotation))
    return times, faults
