"""Usage: fit.py > include/hetero/math/detail/constants.hpp. Needs mpmath. Prints each error on stderr."""

import sys
import textwrap
from dataclasses import dataclass
from typing import Callable

import mpmath as mp

mp.mp.prec = 1400  # for the bits of 1 / (2 pi)
DIGITS = {"float": 24, "double": 53}
Function = Callable[[mp.mpf], mp.mpf]


@dataclass
class Fit:
    """A polynomial near `function` on `span`. An error in it, times `weight`, is the caller's relative error."""

    name: str
    meaning: str
    function: Function
    span: tuple[float, float]
    weight: Function
    terms: dict[str, int]


def rounded(value: mp.mpf, digits: int) -> mp.mpf:
    with mp.workprec(digits):
        return +value


def literal(value: mp.mpf, kind: str) -> str:
    """The shortest text that gives `value`."""
    texts = (repr(float(f"{float(value):.{places}g}")) for places in range(1, 18))
    text = next(text for text in texts if rounded(mp.mpf(text), DIGITS[kind]) == value)
    return text + "F" if kind == "float" else text


def coefficients(fit: Fit, kind: str) -> list[mp.mpf]:
    """Least squares at Chebyshev's nodes. Each term is rounded before the higher ones are fitted to what is left."""
    low, high = fit.span
    nodes = [(low + high) / 2 + (high - low) / 2 * mp.cospi(mp.mpf(2 * k + 1) / 160) for k in range(80)]
    weights = [fit.weight(x) for x in nodes]
    left = mp.matrix([fit.function(x) * weight for x, weight in zip(nodes, weights)])
    found = []
    for first in range(fit.terms[kind]):
        powers = mp.matrix([[weight * x**k for k in range(first, fit.terms[kind])] for x, weight in zip(nodes, weights)])
        found.append(rounded(mp.lu_solve(powers.T * powers, powers.T * left)[0], DIGITS[kind]))
        left -= powers.column(0) * found[-1]
    print(f"{fit.name}, {kind}: {float(mp.norm(left, mp.inf)) * 2 ** DIGITS[kind]:.2g} of 2^-{DIGITS[kind]}", file=sys.stderr)
    return found


def of_root(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def both(of_float: int, of_double: int) -> dict[str, int]:
    return {"float": of_float, "double": of_double}


ATANH = (0, 0.02945)
QUARTER_TURN = (0, 0.62)
FITS = [
    Fit("exp_tail", "(exp(x) - 1 - x - x^2/2) / x^3", lambda x: (mp.expm1(x) - x - x * x / 2) / x**3,
        (-0.347, 0.347), lambda x: x * x, both(5, 10)),
    Fit("log_tail", "(log(1 + x) - x + x^2/2) / x^3", lambda x: (mp.log1p(x) - x + x * x / 2) / x**3,
        (-0.293, 0.4143), lambda x: x * x, {"float": 8}),
    Fit("atanh_tail", "(2 atanh(s) - 2s) / s^3, for x = s^2", of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        ATANH, lambda z: z, {"double": 7}),
    Fit("atanh_far_tail", "(2 atanh(s) - 2s - 2s^3/3 - 2s^5/5) / s^7, for x = s^2",
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3 - s**5 / 5) / s**7), ATANH, lambda z: z**3, both(3, 7)),
    Fit("sin_tail", "(sin(s) - s) / s^3, for x = s^2", of_root(lambda s: (mp.sin(s) - s) / s**3),
        QUARTER_TURN, lambda z: z, both(3, 6)),
    Fit("cos_tail", "(cos(s) - 1 + s^2/2) / s^4, for x = s^2", of_root(lambda s: (mp.cos(s) - 1 + s * s / 2) / s**4),
        QUARTER_TURN, lambda z: z * z, both(3, 6)),
    Fit("atan_tail", "(atan(s) - s) / s^3, for x = s^2", of_root(lambda s: (mp.atan(s) - s) / s**3),
        (0, 0.1716), lambda z: z, both(5, 11)),
    Fit("erf_tail", "erf(s) / s - 1 + s^2/4, for x = s^2", of_root(lambda s: mp.erf(s) / s - 1 + s * s / 4),
        (0, 1), lambda z: 1, both(7, 13)),
    Fit("erfc_factor", "erfc(s) exp(s^2) (s + 3), for x = 1 / (s + 3) - 3/16",
        lambda x: (lambda s: mp.erfc(s) * mp.exp(s * s) * (s + 3))(1 / (x + 0.1875) - 3),
        (-0.155, 0.0625), lambda x: 1, both(9, 19)),
    Fit("lgamma_tail", "(lgamma(2 + x) - (1 - euler) x) / x^2", lambda x: (mp.loggamma(2 + x) - (1 - mp.euler) * x) / x**2,
        (-0.5, 0.5), abs, both(9, 18)),
    Fit("stirling_tail", "s (lgamma(s) - (s - 1/2) log(s) + s - log(2 pi) / 2), for x = 1 / s^2",
        of_root(lambda r: (mp.loggamma(1 / r) + (1 / r - 0.5) * mp.log(r) + 1 / r - mp.log(2 * mp.pi) / 2) / r),
        (0, 1 / 64), mp.sqrt, both(3, 6)),
]  # fmt: skip

# The digits of each part but the last, which has them all. A short part times a small integer is exact.
PAIR = {"float": [24], "double": [53]}
CONSTANTS = [
    ("ln2", "Pair", mp.ln2, PAIR),
    ("ln10", "Pair", mp.ln10, PAIR),
    ("log2e", "Pair", 1 / mp.ln2, PAIR),
    ("log10e", "Pair", 1 / mp.ln10, PAIR),
    ("pi", "Pair", mp.pi, PAIR),
    ("third", "Pair", mp.mpf(1) / 3, PAIR),
    ("fifth", "Pair", mp.mpf(1) / 5, PAIR),
    ("one_less_euler", "Pair", 1 - mp.euler, PAIR),
    ("half_log_two_pi", "Pair", mp.log(2 * mp.pi) / 2, PAIR),
    ("short_ln2", "Pair", mp.ln2, {"float": [15], "double": [41]}),
    ("half_pi", "Parts", mp.pi / 2, {"float": [12, 7, 12], "double": [33, 20, 33]}),
]


def parts(value: mp.mpf, digits: list[int], kind: str) -> str:
    found: list[mp.mpf] = []
    for count in [*digits, DIGITS[kind]]:
        found.append(rounded(value - sum(found), count))
    return "{" + ", ".join(literal(part, kind) for part in found) + "}"


def show(text: str) -> None:
    print(textwrap.fill(text, 120, subsequent_indent="    ", break_on_hyphens=False))


def main() -> None:
    print("// Written by tools/maths/fit.py.\n#pragma once\n\n#include <hetero/math/detail/pair.hpp>\n")
    print("// clang-format off\n// NOLINTBEGIN(modernize-use-std-numbers)\nnamespace hetero::detail::maths {\n")
    for name, shape, value, digits in CONSTANTS:
        values = ", ".join(f"{shape}<{kind}>{parts(value, digits[kind], kind)}" for kind in DIGITS)
        show(f"template <Real T> inline constexpr auto {name} = either<T>({values});")
    bits = int(mp.ldexp(1 / (2 * mp.pi), 19 * 64))
    words = ", ".join(f"0x{bits >> shift & (2**64 - 1):X}" for shift in range(19 * 64, -1, -64))
    print("\n/// The bits of 1 / (2 pi), with the point after the first word.")
    show(f"inline constexpr std::uint64_t turns_per_radian[]{{{words}}};")
    mp.mp.prec = 300
    for fit in FITS:
        print(f"\n/// {fit.meaning}, from {fit.span[0]} to {fit.span[1]}.")
        for kind in fit.terms:
            terms = ", ".join(literal(term, kind) for term in reversed(coefficients(fit, kind)))
            show(f"inline {kind} {fit.name}({kind} x) noexcept {{ return horner(x, {terms}); }}")
    print("\n}  // namespace hetero::detail::maths\n// NOLINTEND(modernize-use-std-numbers)\n// clang-format on")


main()
