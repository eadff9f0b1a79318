"""Usage: random_kernels.py FIRST_SEED COUNT FILE. Writes a header of random kernels that have no undefined behaviour."""

import random
import sys
from pathlib import Path

BITS = {"u8": 8, "i8": 8, "u16": 16, "i16": 16, "u32": 32, "i32": 32, "u64": 64, "i64": 64, "u128": 128, "i128": 128}
INTEGERS = list(BITS)
REALS = ["float", "double"]


class Kernel:
    """The operations that could overflow or trap are functions of random_parts.hpp."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"random_{seed}"
        self.places = []  # (text, type) of what can be read and assigned
        self.records = []

    def any_type(self):
        return self.random.choice(INTEGERS + REALS * 2)

    def record(self):
        """A structure of odd size, and its members."""
        members, text = [], ""
        for index in range(self.random.randint(1, 4)):
            kind, shape = self.random.choice(["u8", "i8", "i16", "u32", "i64", "float", "float", "double"]), self.random.random()
            if shape < 0.3:
                size = self.random.choice([1, 2, 3, 5, 7])
                text += f"{kind} m{index}[{size}]; "
                members.append((f"m{index}[@ % {size}]", kind))
            elif shape < 0.5 and kind in BITS:
                text += f"{kind} m{index} : {self.random.randint(2, BITS[kind] - 1)}; "
                members.append((f"m{index}", kind))
            else:
                text += f"{kind} m{index}; "
                members.append((f"m{index}", kind))
        return text, members

    def place(self, depth):
        text, kind = self.random.choice(self.places)
        return (text.replace("@", self.value("u32", depth - 1) if depth > 0 else "i") if "@" in text else text), kind

    def value(self, kind, depth):
        pick = self.random.choice
        if depth <= 0 or self.random.random() < 0.1:
            if self.random.random() < 0.8:
                text, source = self.place(depth)
                return f"to<{kind}>(static_cast<{source}>({text}))"
            return f"to<{kind}>({pick([0, 1, -1, 3, 255, 0.1, -2.5, 1e-40, 2**31, self.random.getrandbits(62)])})"
        first, second = self.value(kind, depth - 1), self.value(kind, depth - 1)
        if self.random.random() < 0.15:
            return f"to<{kind}>({self.value(self.any_type(), depth - 1)})"
        if self.random.random() < 0.15:
            return f"({self.condition(depth - 1)} ? {first} : {second})"
        if kind in REALS:
            exact = [f"std::{name}({first})" for name in ["abs", "floor", "ceil", "trunc", "round", "rint"]]
            return pick([f"({first} {pick('+-*/')} {second})"] * 3 + [pick(exact), f"std::sqrt(std::abs({first}))"])
        operation = pick("add subtract multiply divide rest shift_left shift_right mix bits overflows std::min std::max".split())
        return f"{operation}<{kind}>({first}, {second})"

    def condition(self, depth):
        kind = self.any_type()
        test = f"{self.value(kind, depth)} {self.random.choice(['<', '<=', '==', '!=', '>', '>='])} {self.value(kind, depth)}"
        return f"({test} {self.random.choice(['&&', '||'])} {self.condition(0)})" if self.random.random() < 0.2 else f"({test})"

    def block(self, depth, looping=False):
        return "".join(self.statement(depth, looping) for _ in range(self.random.randint(2, 3)))

    def statement(self, depth, looping):
        choice = self.random.random() if depth > 0 else self.random.uniform(0.45, 1)
        if choice < 0.15:
            return f"if {self.condition(1)} {{\n{self.block(depth - 1, looping)}}} else {{\n{self.block(depth - 1, looping)}}}\n"
        if choice < 0.33:
            return f"for (u32 n{depth} = {self.value('u32', 1)} % 5; n{depth} != 0; --n{depth}) {{\n{self.block(depth - 1, True)}}}\n"
        if choice < 0.45:
            cases = "".join(f"case {case}: {self.statement(0, False)}{self.random.choice(['break', '[[fallthrough]]'])};\n" for case in (0, 2, 3))
            return f"switch ({self.value('u8', 1)} % 5) {{\n{cases}default: {self.statement(0, False)}}}\n"
        if choice < 0.52 and looping:
            return f"if {self.condition(0)} {{ {self.random.choice(['break', 'continue'])}; }}\n"
        if choice < 0.65:
            name = self.random.choice(self.records)
            return f"{name}[{self.value('u32', 0)} % 3] = either({self.condition(0)}, {name}[i % 3], {name}[1]);\n"
        target, kind = self.place(1)
        return f"{{ const {kind} value = {self.value(kind, 3)}; {target} = value; hash.add(value); }}\n"

    def text(self):
        types = start = end = ""
        for index in range(5):
            kind = self.any_type()
            self.places.append((f"v{index}", kind))
            start += f"{kind} v{index} = from_bits<{kind}>(in[(i * 7 + {index}) % 64]);\n"
            end += f"hash.add(v{index});\n"
        for index in range(2):
            text, members = self.record()
            types += f"struct {self.name}_record{index} {{ {text}}};\n"
            start += f"{self.name}_record{index} r{index}[3]{{}};\n"
            self.records.append(f"r{index}")
            for member, kind in members:
                place = f"r{index}[@ % 3].{member}"
                self.places.append((place, kind))
                start += f"{place.replace('@', 'i')} = from_bits<{kind}>(in[(i + {len(self.places)}) % 64]);\n"
                end += f"hash.add(static_cast<{kind}>({place.replace('@', '(i / 2)')}));\n"
        body = "".join(self.statement(2, False) for _ in range(5))
        return f"{types}HETERO_KERNEL({self.name}, hetero::Index i, const u64* in, u64* out) {{\nHash hash;\n{start}{body}{end}out[i] = hash.value;\n}}\n"


def main():
    kernels = [Kernel(seed) for seed in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2]))]
    Path(sys.argv[3]).write_text(
        '#pragma once\n#pragma GCC system_header\n#include "kernelc/random_parts.hpp"\nnamespace test::random {\n'
        + "".join(kernel.text() for kernel in kernels)
        + f"}}\n#define RANDOM_KERNELS {', '.join(kernel.name for kernel in kernels)}\n"
    )


main()
