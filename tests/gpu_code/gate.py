"""Usage: gate.py FOLDER CUDA_BIN NVCC_KERNELS. Has NVIDIA's and Intel's compilers judge the modules in FOLDER."""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from os import cpu_count
from pathlib import Path

ARCHITECTURES = ["sm_80", "sm_90"]
# An integrated GPU and two discrete ones. The first two have no double precision, so an older integrated one stands in.
INTEL = ["tgllp", "dg2-g10", "pvc"]
INTEL_WITH_DOUBLES = ["skl", "pvc"]
FLOAT64_CAPABILITY = bytes([17, 0, 2, 0, 10, 0, 0, 0])
# The global loads and stores that each kernel's work takes, in one thread.
BESIDE_NVCC = {"saxpy": (2, 1), "stencil": (5, 1), "transpose_tiles": (4, 4), "dot": (32, 1)}
# The least that a thread must have asked for before it uses any, in bytes, and in one load.
IN_FLIGHT = {"dot": (64, 8), "sum_tiles": (64, 16), "reduce": (32, 4), "scan_tiles": (32, 4), "move_by_digit": (32, 4)}
# A test's kernel with bins of doubles in local memory, for which Intel's compiler keeps a lock's state in memory.
MAY_USE_PRIVATE_MEMORY = {"tally"}
FULL_OCCUPANCY_REGISTERS = 65536 // 2048


def output(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def disassemble(cubin):
    """For each kernel, its instructions as (guard, operation, operands), with its labels among them."""
    kernels = {}
    for line in output(TOOLS / "nvdisasm", "-c", cubin).splitlines():
        if found := re.match(r"\.text\.(\w+):", line):
            code = kernels[found[1]] = []
        elif found := re.match(r"(\.L\w+):", line):
            code.append(("", found[1], ""))
        elif found := re.match(r"\s+/\*\w+\*/\s+(@\S+ )?([\w.]+)(.*);", line):
            code.append((found[1] or "", found[2], found[3]))
    return kernels


def main_path(code, loads, stores):
    """The fewest instructions from the start to an exit that do the work, with no jump back."""
    labels = {operation: place for place, (_, operation, _) in enumerate(code) if operation.startswith(".L")}

    @cache
    def rest(place, loads, stores):
        if place == len(code):
            return float("inf")
        guard, operation, operands = code[place]
        loads, stores = max(loads - operation.startswith("LDG"), 0), max(stores - operation.startswith("STG"), 0)
        ways = [rest(place + 1, loads, stores)] if guard or operation not in ("BRA", "EXIT") else []
        if operation == "EXIT" and loads + stores == 0:
            ways.append(0)
        if operation == "BRA" and (target := labels[re.search(r"\.L\w+", operands)[0]]) > place:
            ways.append(rest(target, loads, stores))
        return (operation not in labels) + min(ways, default=float("inf"))

    return rest(0, loads, stores)


def bytes_in_flight(code, least_width):
    """The most that straight code has asked for, in loads of at least that width, and not used yet."""
    most, pending = 0, {}
    for _, operation, operands in code:
        registers = [int(number) for number in re.findall(r"\bR(\d+)", operands)]
        width = 16 if ".128" in operation else 8 if ".64" in operation else 1 if "8" in operation else 4
        used = registers[1:] if operation.startswith("LDG") else registers
        if operation.startswith((".L", "BRA")):
            pending = {}
        pending = {first: size for first, size in pending.items() if not any(0 <= one - first < size / 4 for one in used)}
        if operation.startswith("LDG") and width >= least_width:
            pending[registers[0]] = width
        most = max(most, sum(pending.values()))
    return most


@cache
def of_nvcc(architecture):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        output(TOOLS / "nvcc", "-O3", "-fmad=false", "-cubin", f"-arch={architecture}", PEERS, "-o", cubin.name)
        return disassemble(cubin.name)


def judge_ptx(module, name, architecture):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        report = output(TOOLS / "ptxas", "-O3", "-v", f"-arch={architecture}", module, "-o", cubin.name)
        (code,) = disassemble(cubin.name).values()
    stack, spilled, registers = (
        int(re.search(rf"(\d+) {what}", report)[1]) for what in ("bytes stack frame", "bytes spill stores", "registers"))
    if spilled or stack:
        yield f"has a stack frame of {stack} bytes, and spills {spilled}"
    if generic := {operation for _, operation, _ in code if re.match(r"(LD|ST|ATOM)(\.|$)", operation)}:
        yield f"has generic accesses: {sorted(generic)}"
    # What a user's operation lets a thread load ahead is up to that operation.
    if name in IN_FLIGHT and module.parent.name != "generic" and (found := bytes_in_flight(code, IN_FLIGHT[name][1])) < IN_FLIGHT[name][0]:
        yield f"has only {found} bytes in flight"
    if name in BESIDE_NVCC:
        ours, theirs = (main_path(one, *BESIDE_NVCC[name]) for one in (code, of_nvcc(architecture)[name]))
        print(f"{name}, {architecture}: {ours} instructions, and nvcc's {theirs}; {registers} registers\n", end="")
        if not ours <= 1.25 * theirs < float("inf") or registers > FULL_OCCUPANCY_REGISTERS:
            yield "has too many instructions or registers"


def judge_spirv(module, name, device):
    with tempfile.TemporaryDirectory() as folder:
        log = output("ocloc", "compile", "-spirv_input", "-file", module, "-device", device, "--format", "zebin",
                     "-options", "-ze-fp32-correctly-rounded-divide-sqrt", "-output", "out", "-output_no_suffix", folder=folder)
        facts = Path(folder, "out").read_bytes()
    if int(re.search(rb"simd_size: +(\d+)", facts)[1]) < 16:
        yield "falls to SIMD8"
    spill = re.search(rb"usage: +(spill_fill|private|single)_space\s+size: +(\d+)", facts)
    if spill and name not in MAY_USE_PRIVATE_MEMORY:
        yield f"spills {int(spill[2])} bytes"
    if "generic address space" in log:
        yield "has generic accesses"


def main():
    jobs = []
    for module in sorted(Path(sys.argv[1]).resolve().rglob("*_kernel_*")):
        name = module.stem.rsplit("_kernel_")[0]
        if module.suffix == ".ptx":
            jobs += [(judge_ptx, module, name, target) for target in ARCHITECTURES]
        elif module.suffix == ".spv":
            devices = INTEL_WITH_DOUBLES if FLOAT64_CAPABILITY in module.read_bytes()[:200] else INTEL
            jobs += [(judge_spirv, module, name, target) for target in devices]
    with ThreadPoolExecutor(cpu_count()) as pool:
        found = pool.map(lambda job: [f"{job[1].name}, {job[3]}: {fault}" for fault in job[0](*job[1:])], jobs)
        faults = [fault for some in found for fault in some]
    faults += [f"there is no kernel {name}" for name in {*BESIDE_NVCC, *IN_FLIGHT} - {job[2] for job in jobs}]
    print(f"{len(jobs)} builds, {len(faults)} faults")
    sys.exit("\n".join(faults) or None)


TOOLS, PEERS = Path(sys.argv[2]), sys.argv[3]
sys.setrecursionlimit(20_000)
main()
