"""Usage: random_items.py FIRST_SEED COUNT FILE. Writes kernels for vectorised.cpp, whose branches, loops and addresses are
the same for all items, or follow the index, or differ at random."""

import random
import sys
from pathlib import Path


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = 0
        self.counters = []

    def uniform(self):
        return self.random.choice(["d.n", "d.small", "d.in[d.small]", "3U", "300U", *self.counters, *self.counters])

    def linear(self, depth=2):
        """An `unsigned` that mostly has a stride."""
        pick = self.random.choice
        if depth == 0:
            return pick(["u32(i)", "u32(i)", "u32(own)", "u32(own)", "walk"])
        inner, other = self.linear(depth - 1), self.uniform()
        return pick([
            f"({inner} + {other})", f"({inner} - {pick([1, 7, other])}U)".replace(other + "U", other), f"({other} - {inner})",
            f"({inner} * {pick([2, 3, 4, 9])}U)", f"({inner} % ({other} + 1U | 1U))", f"({inner} / ({other} | 1U))",
            f"u32(int({inner}) % int({other} % 999U + 1U))", f"u32(int({inner}) / int({other} % 999U + 1U))",
            f"({inner} & 255U)", f"({inner} >> {pick([1, 8])})", f"(({inner} << 1) | 1U)", f"~{inner}",
            f"std::min({inner}, {other})", f"u32(std::max(int({inner}), 5))", f"u32(std::int16_t({inner}))",
            f"u32(std::uint8_t({inner}))", f"({inner} == {other} ? 0U : {inner} + 1U)",
            f"({self.condition(0)} ? {inner} : {self.linear(0)})", inner,
        ])  # fmt: skip

    def value(self, depth):
        pick = self.random.choice
        if depth == 0:
            return pick(["a", "b", "c", "a", "b", self.uniform(), self.linear(0)])
        first, second = self.value(depth - 1), self.value(depth - 1)
        array, index = pick(["in", "in", "bytes", "wide"]), pick(["int", "u32", "Index"])
        return pick([
            f"({first} {pick('+-*^')} {second})", f"({first} {pick('/%')} ({second} | 1U))", f"own_array[{first} % 5]",
            f"read(d.{array}, {index}({self.linear()}))", f"read(d.{array}, {index}({self.linear(1)}))",
            f"read(d.in, {first} % 1100U)", f"u32(std::sqrt(float({first} % 9999U)))", f"u32(std::popcount({first}))",
            f"u32(int({first}) / int({second} % 9U + 1U))", f"u32(__builtin_add_overflow({first}, {second}, &c))".replace("&c", "&spare"),
        ])  # fmt: skip

    def condition(self, depth=1):
        kinds = [f"({self.uniform()} % 3U == 0U)", f"({self.value(depth)} % {self.random.choice([2, 3, 40])}U == 0U)"]
        test = self.random.choice([*kinds, f"({self.linear(0)} % 100U < 50U)"])
        return f"({test} {self.random.choice(['&&', '||'])} {self.condition(0)})" if depth and self.random.random() < 0.25 else test

    def block(self, depth, exits):
        return "".join(self.statement(depth, exits) for _ in range(self.random.randint(1, 3)))

    def loop(self, depth, exits):
        self.labels += 1
        name, label = f"k{self.labels}", f"after{self.labels}"
        bound = self.random.choice([f"{self.uniform()} % 4U", f"{self.value(0)} % 5U"])
        self.counters.append(name)
        body = self.block(depth - 1, [*exits, "break", "continue", f"goto {label}"])
        self.counters.pop()
        last = f"{{ u32 {name} = 0; const u32 end = {bound}; for (; {name} < end; ++{name}) {{\n{body}}} b += {name}; }}"
        return f"{last}\n{self.statement(0, [])}{label}:;\n"

    def statement(self, depth, exits):
        pick = self.random.choice
        choice = self.random.random() if depth > 0 else self.random.uniform(0.55, 1)
        if choice < 0.25:
            otherwise = pick(["", f" else {{\n{self.block(depth - 1, exits)}}}"])
            return f"if {self.condition()} {{\n{self.block(depth - 1, exits)}}}{otherwise}\n"
        if choice < 0.5:
            return self.loop(depth, exits)
        if choice < 0.55:
            cases = "".join(f"case {case}: {{ {self.statement(0, [])} }} {pick(['break', '[[fallthrough]]'])};\n" for case in (0, 2))
            return f"switch ({self.value(0)} % 4U) {{\n{cases}default: a += 1;\n}}\n"
        if choice < 0.7 and exits:
            return f"if {self.condition()} {{ a += {self.value(0)}; {pick(exits)}; }}\n"
        value = self.value(2)
        return pick([
            f"{pick('abc')} = {pick('abc')} * 31U + {value};\n", f"{pick('abc')} += {value};\n", f"{pick('abc')} = {self.uniform()};\n",
            f"walk = {self.linear(1)};\n", f"walk += {self.uniform()};\n", f"own_array[{self.value(0)} % 5] = {value};\n",
            f"d.out[own * 3 + {pick([0, 1, 2, 'a % 3'])}] ^= {value};\n", f"d.backwards[d.n - 1 - own] += std::uint16_t({value});\n",
            f"hetero::atomic_add(&d.totals[{self.value(0)} % 4], {value});\n", f"HETERO_ASSERT({self.value(0)} != 0xDEADBEEFU);\n",
        ])  # fmt: skip

    def text(self):
        body = "".join(self.statement(3, ["return", "goto end"]) for _ in range(3))
        start = "const Index own = i - d.first; u32 a = d.in[own], b = 1, c = d.small, walk = u32(own), spare = 0, own_array[5]{};"
        return f"[](Index i, Data d) {{\n{start}\nd.hashes[own] = a;\n{{\n{body}}}\nend: d.hashes[own] = (a * 31U + b) * 31U + c + walk; }}"


def main():
    seeds = range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2]))
    Path(sys.argv[3]).write_text("".join(f"check({seed}, {Kernel(seed).text()});\n" for seed in seeds))


main()
