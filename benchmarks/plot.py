#!/usr/bin/python3
"""Draws bandwidth and latency against size, from the sweep rows in the benchmarks' JSON files."""

import argparse
import json
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

TITLES = {"copy": "Copy and synchronize", "put": "DMA put, with completion", "alltoall": "All-to-all, 2 ranks"}
COLOURS = {"hetero": "#d1495b", "memcpy": "#30638e", "Open MPI": "#30638e", "PoCL": "#8d96a3"}

Times = dict[str, float]  # nanoseconds for each side, ours first
Sweep = dict[int, Times]  # by bytes


def lead(times: Times) -> float:
    ours, *peers = times.values()
    return min(peers) / ours


def read(files: list[Path]) -> tuple[dict[str, Sweep], str]:
    """The sweeps by name, and the device. Of two runs of one row, the one that is better for the peer counts."""
    sweeps: dict[str, Sweep] = {}
    device = ""
    for file in files:
        report = json.loads(file.read_bytes())
        for row in report["benchmarks"]:
            if "bytes" in row:
                device = f"{report['context']['backend']} backend, {report['context']['device']}"
                times = {side: row[f"{side} ns"] for side in row["label"].split(",")}
                sweep = sweeps.setdefault(row["name"].split("/")[1], {})
                size = int(row["bytes"])
                sweep[size] = min(sweep.get(size, times), times, key=lead)
    return {name: sweeps[name] for name in TITLES if name in sweeps}, device


def in_units(value: float, step: int, units: list[str]) -> str:
    return in_units(value / step, step, units[1:]) if value >= step and units[1:] else f"{value:g} {units[0]}"


def draw(bandwidth: Axes, latency: Axes, sweep: Sweep) -> None:
    sizes = sorted(sweep)
    for side in sweep[sizes[0]]:
        style = {"color": COLOURS[side], "marker": "o", "markersize": 3, "zorder": 3 if side == "hetero" else 2}
        bandwidth.plot(sizes, [size / sweep[size][side] for size in sizes], label=side, **style)
        latency.plot(sizes, [sweep[size][side] for size in sizes], **style)
    bandwidth.set_ylim(0, 1.12 * bandwidth.get_ylim()[1])  # room for the legend
    bandwidth.legend(frameon=False, loc="upper left", ncol=3, handlelength=1.2, columnspacing=1)
    latency.set_xscale("log", base=2)
    latency.set_xticks(sizes[::3])
    latency.xaxis.set_major_formatter(FuncFormatter(lambda size, _: in_units(size, 1024, ["B", "KiB", "MiB"])))
    latency.set_yscale("log")
    latency.yaxis.set_major_formatter(FuncFormatter(lambda time, _: in_units(time, 1000, ["ns", "µs", "ms", "s"])))
    latency.yaxis.set_minor_locator(NullLocator())
    for axes in (bandwidth, latency):
        axes.grid(color="#e8e8e8")
        axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="as written by --json")
    parser.add_argument("--output", type=Path, default=Path("speed.png"), help="a .png, .svg or .pdf file")
    arguments = parser.parse_args()
    try:
        sweeps, device = read(arguments.files)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"the files are not the benchmarks' JSON: {error!r}")
    if not sweeps:
        parser.error("the files hold no sweep rows")

    figure = Figure(figsize=(4 * len(sweeps), 6), layout="constrained")
    figure.suptitle(device, fontsize="medium", color="#555555")
    top, bottom = figure.subplots(2, len(sweeps), sharex="col", squeeze=False)
    for bandwidth, latency, (name, sweep) in zip(top, bottom, sweeps.items()):
        bandwidth.set_title(TITLES[name])
        draw(bandwidth, latency, sweep)
    top[0].set_ylabel("GB/s (higher is better)")
    bottom[0].set_ylabel("Time (lower is better)")
    try:
        figure.savefig(arguments.output, dpi=110)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
