"""Turns real result files into those of machines that the tests do not have."""

import shutil
import subprocess
from contextlib import contextmanager

import h5py
import numpy as np

from acceptance import as_first_release
from program import PROGRAM

MODEL = "Simulated GPU"
GPU_RATES = {("compute", "gpu-fp64-gflops"): 50000, ("compute", "gpu-fp32-gflops"): 45000,
             ("memory", "gpu-memory-gbs"): 3000, ("link", "gpu-upload-gbs"): 55}
CPU_RATES = {("compute", "cpu-fp64-gflops"): 600, ("memory", "cpu-memory-gbs"): 80}
THERMAL_SLOWDOWN = 0x20
REASON = "The GPU was reseated <b>&</b> retested, as agreed in change request 17"


@contextmanager
def edited(source, target):
    shutil.copy(source, target)
    with h5py.File(target, "r+") as file:
        yield file


def put(group, name, values):
    text = h5py.check_string_dtype(group[name].dtype)
    kind = h5py.string_dtype() if text else group[name].dtype
    del group[name]
    group.create_dataset(name, data=np.array(values, dtype=kind), dtype=kind)


def fill(table, rows, **columns):
    """Gives the table so many rows: its own again and again, but for the columns given."""
    for name in list(table):
        if isinstance(table[name], h5py.Group):
            fill(table[name], rows)
            continue
        values = columns.pop(name) if name in columns else table[name][()]
        put(table, name, np.resize(np.array(values, dtype=table[name].dtype), rows))
    assert not columns


def append(table, rows, **columns):
    """Adds so many rows to the table. They are like its first row, but for the columns given."""
    for name in list(table):
        old = table[name][()]
        new = np.array(columns.pop(name, old[0]), dtype=old.dtype)
        put(table, name, np.concatenate([old, np.resize(new, rows)]))
    assert not columns


def widen_run(run, ranks):
    fill(run["ranks"], ranks, rank=range(ranks))
    noise = np.random.default_rng(ranks)
    for phase, seconds in list(run["timings"].items()):
        put(run["timings"], phase,
            seconds[:, :1] * noise.uniform(0.98, 1.02, (len(seconds), ranks)))


def on_gpus(source, target, nodes, gpus=4, slow=(), hot=(), speed=1.0, time=None, first=1,
            seconds=3600, samples=40, serial="", model=MODEL, stem="gpu", job="", cut_at=None,
            wrong=()):
    """A run of accept with a rank for each GPU, as the program itself judges it. The GPUs of the
    `slow` ranks compute at 70% of the others' rate, and those of the `hot` ones overheat. A signal
    ends the run after `cut_at` seconds. The GPUs of the `wrong` ranks give a wrong bit."""
    ranks = nodes * gpus
    names = [f"{stem}{first + node:03}" for node in range(nodes)]
    hosts = np.repeat(names, gpus).tolist()
    uuids = [f"GPU-{serial}{host}-{rank % gpus}" for rank, host in enumerate(hosts)]
    noise = np.random.default_rng(ranks)
    unjudged = f"{target}.unjudged"
    with edited(source, unjudged) as file:
        file.attrs["injected"] = ""
        file.attrs["time"] = time or file.attrs["time"]
        file.attrs["slurm_job"] = job
        fill(file["ranks"], ranks, rank=range(ranks), host=hosts, gpu_uuid=uuids)
        widen_run(file["runs/0"], ranks)
        tables = file["acceptance"]
        tables["terms"].attrs["closed"] = 0
        tables["terms"].attrs["finished"] = int(cut_at is None)
        tables["terms"].attrs["run"] = str(target)
        put(tables["terms"], "duration_seconds", seconds)
        put(tables["terms"], "started_seconds", 0.0)  # The file's time then says when it started.
        fill(tables["nodes"], nodes, host=names, rank=range(0, ranks, gpus), absence="",
             **{"class": "booster"})
        fill(tables["floors"], 1, owner="booster", quantity="gpu-fp64-gflops", value=40000)
        fill(tables["devices"], 2 * ranks, host=hosts, rank=range(ranks),
             id=uuids + [f"{host}/cpu{rank % gpus}" for rank, host in enumerate(hosts)],
             gpu=np.repeat([1, 0], ranks), model=np.repeat([model, "CPU"], ranks), crowding="",
             group=np.repeat([f"{model}, kernel 0, size 256", "CPU, size 256"], ranks),
             serial="1654321098765",
             pci_address=[f"0000:{16 + rank % gpus}:00.0" for rank in range(ranks)] + [""] * ranks)
        rows = []
        for device in range(2 * ranks):
            for (check, quantity), rate in (GPU_RATES if device < ranks else CPU_RATES).items():
                loss = 0.7 if device in slow and check == "compute" else 1
                value = rate * speed * loss * (1 + noise.normal(0, 0.012))
                rows += [(device, check, quantity, value * wobble) for wobble in (1.004, 1, 0.999)]
        fill(tables["measurements"], len(rows), partner=-1,
             time=np.arange(1, 4) * (cut_at or seconds) / 3,
             **dict(zip(("device", "check", "quantity", "value"), zip(*rows))))
        checks = ["compute", "memory", "link", "network", "storage"]
        fill(tables["tallies"], 2 * ranks * len(checks), check=checks, repeats=9, bytes=1 << 20,
             device=np.repeat(range(2 * ranks), len(checks)))
        if wrong:
            fill(tables["incidents"], len(wrong), device=wrong, check="compute", verdict="wrong",
                 message="1 wrong entry in 1 tile", partner=-1, precision="fp64", found="",
                 expected="")
        for of_the_source in "omissions", "readings":
            fill(tables[of_the_source], 0)
        _add_telemetry(tables["telemetry"], ranks, samples, cut_at or seconds, hot, noise)
        as_first_release(file)
    subprocess.run([PROGRAM, "report", unjudged, "-o", target], stdout=subprocess.DEVNULL)
    return target


def in_rounds(source, name, rounds, job="4714", day=1, **common):
    """A soak job's files, an hour apart. Each of `rounds` has that round's options of on_gpus."""
    return [on_gpus(source, f"{name}.{hour + 1:02}.h5", job=job,
                    time=f"2030-01-{day:02}T{hour:02}:00:00Z", **{"nodes": 1, **common, **own})
            for hour, own in enumerate(rounds)]


def _add_telemetry(table, gpus, samples, seconds, hot, noise):
    device = np.repeat(range(gpus), samples)
    time = np.tile(np.linspace(0, seconds, samples), gpus)
    warmth = 1 - np.exp(-12 * time / seconds)
    own = noise.uniform(-1, 1, gpus)[device]
    slowed = np.isin(device, hot) & (time > seconds / 2)
    fill(table, len(device), device=device, time=time,
         clock_mhz=np.where(slowed, 1100, 1980 - 250 * warmth + 30 * own),
         power_watts=np.where(time == 0, -1, 690 + 8 * own),
         temperature_celsius=np.where(slowed, 91, 35 + 32 * warmth + 4 * own),
         throttle_reasons=np.where(slowed, THERMAL_SLOWDOWN, 4))


def on_ranks(source, target, ranks, gflops, m=None):
    """A bench of one product, on four ranks to a node."""
    with edited(source, target) as file:
        fill(file["ranks"], ranks, rank=range(ranks),
             host=[f"gpu{1 + rank // 4:03}" for rank in range(ranks)])
        run = file["runs/0"]
        widen_run(run, ranks)
        put(run, "gflops", gflops)
        put(run, "m", m or run["m"][()])
    return target


def with_gpu_sweep(source, target, precision="fp64"):
    """A bench of two back ends, of which the second becomes a GPU with a break-even."""
    with edited(source, target) as file:
        fill(file["ranks"], 1, device=MODEL, host="gpu001")
        for run in file["runs"].values():
            run.attrs["precision"] = precision
            if run.attrs["backend"] == "openmp":
                run.attrs["backend"] = "cuda"
                fill(run["ranks"], 1, backend="cuda")
        fill(file["break_even"], 1, precision=precision, backend="cuda", kernel=64, with_copies=128,
             with_startup=0)
    return target
