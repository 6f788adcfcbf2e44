#!/usr/bin/env python3
"""Derives the polynomials and constants of the maths functions, and writes cl/maths/coefficients.h.

Each polynomial is a weighted minimax fit, found by Remez exchange on a fixed grid. Needs mpmath.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

mp.mp.prec = 200
Number = Any
Curve = Callable[[Number], Number]
GRID_POINTS = 600
CHUNK_BITS = 24


@dataclass(frozen=True)
class Format:
    """A floating-point type. `column` picks its entry from a pair of choices."""

    column: int
    bits: int
    max_exponent: int
    suffix: str

    def round(self, value: Number, spare_bits: int = 0) -> Number:
        with mp.workprec(self.bits - spare_bits):
            return +mp.mpf(value)

    def literal(self, value: Number) -> str:
        digits, exponent = float(self.round(value)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT = Format(0, 24, 128, "f")
DOUBLE = Format(1, 53, 1024, "")


@dataclass(frozen=True)
class Fit:
    """`name(x)` approximates `target(x)`. `weight` turns its error into the relative error of the caller."""

    name: str
    meaning: str
    interval: tuple[Number, Number]
    terms: int
    target: Curve
    weight: Curve
    # The degree of a denominator, whose constant term is one.
    divisor_degree: int = 0
    # How many of the lowest terms are left to Horner's rule, if the others run as two chains to halve the latency.
    serial_terms: int | None = None


def alternating_peaks(errors: list[Number], count: int) -> list[int]:
    peaks: list[int] = []
    for index, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def minimax(fit: Fit) -> tuple[list[Number], list[Number], Number]:
    """The coefficients of the numerator and denominator, from the constant term up, and the largest error."""
    low, high = map(mp.mpf, fit.interval)
    # The peaks of a quotient's error crowd towards the low end.
    crowding = 4 if fit.divisor_degree else 2
    angles = (mp.pi * (i + 0.5) / GRID_POINTS / 2 for i in range(GRID_POINTS))
    grid = [low + (high - low) * mp.sin(angle) ** crowding for angle in angles]
    targets = [fit.target(x) for x in grid]
    weights = [abs(fit.weight(x)) for x in grid]
    count = fit.terms + fit.divisor_degree + 1
    nodes = [int((i + 0.4) * GRID_POINTS / count) for i in range(count)]
    below = [mp.mpf(1)]
    for _ in range(40):
        # The level multiplies the denominator, so each solution uses the one before.
        for _ in range(4 if fit.divisor_degree else 1):
            rows = [
                [grid[i] ** k for k in range(fit.terms)]
                + [-targets[i] * grid[i] ** (k + 1) for k in range(fit.divisor_degree)]
                + [(-1) ** n * mp.polyval(below[::-1], grid[i]) / weights[i]]
                for n, i in enumerate(nodes)
            ]
            *unknowns, level = mp.lu_solve(rows, [targets[i] for i in nodes])
            above, below = unknowns[: fit.terms], [mp.mpf(1), *unknowns[fit.terms :]]
        values = (mp.polyval(above[::-1], x) / mp.polyval(below[::-1], x) for x in grid)
        errors = [w * (value - y) for value, y, w in zip(values, targets, weights)]
        worst = max(map(abs, errors))
        if worst < 1.001 * abs(level):
            return above, below, worst
        nodes = alternating_peaks(errors, count)
    raise ArithmeticError(f"{fit.name} does not converge")


def odd_fit(name: str, function: Curve, limit: Number, terms: int) -> Fit:
    def target(z: Number) -> Number:
        return (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    meaning = f"{name}(s) = s + s^3 P(s^2)"
    return Fit(f"{name}_tail", meaning, (0, limit**2), terms, target, lambda z: z / (1 + z * target(z)))


def power_fit(name: str, base: Number, terms: int) -> Fit:
    limit = 0.5001 / mp.log(base, 2)
    return Fit(
        f"{name}_tail",
        f"{name}(x) = 1 + x P(x)",
        (-limit, limit),
        terms,
        lambda x: (base**x - 1) / x,
        lambda x: x / base**x,
    )


def scaled_erfc(t: Number) -> Number:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def stirling_rest(x: Number) -> Number:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def atanh_rest(z: Number) -> Number:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def fits(form: Format) -> Iterator[Fit]:
    def by_type(single: Any, double: Any) -> Any:
        return (single, double)[form.column]

    root2, half_ln2 = mp.sqrt(2), 0.5001 * mp.ln2
    atanh_range = (0, ((root2 - 1) / (root2 + 1)) ** 2 * 1.001)
    yield power_fit("exp", mp.e, by_type(5, 11))
    yield power_fit("exp2", mp.mpf(2), by_type(5, 11))
    yield power_fit("exp10", mp.mpf(10), by_type(6, 11))
    yield Fit(
        "expm1_tail",
        "expm1(x) = x + x^2 P(x)",
        (-half_ln2, half_ln2),
        by_type(5, 10),
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
    )
    if form is FLOAT:
        yield replace(power_fit("exp2", mp.mpf(2), 5), name="fraction_exp2_tail", interval=(0, 1))
        yield Fit(
            "log_tail",
            "log1p(x) = x + x^2 P(x)",
            (1 / root2 - 1, root2 - 1),
            8,
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / mp.log1p(x),
        )
    else:
        yield Fit(
            "atanh_far_tail",
            "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2)",
            atanh_range,
            7,
            lambda z: (atanh_rest(z) - mp.mpf(2) / 3) / z,
            lambda z: z * z / 2,
            serial_terms=0,
        )
    yield Fit(
        "atanh_tail", "2 atanh(s) = 2 s + s^3 P(s^2)", atanh_range, by_type(3, 7), atanh_rest, lambda z: z / 2
    )
    # The margin covers a quotient that rounds to the wrong side, just below the limit of the short reduction.
    octant = mp.pi / 4 + by_type(0.02, 0.0001)
    yield odd_fit("sin", mp.sin, octant, by_type(3, 6))
    yield Fit(
        "cos_tail",
        "cos(s) = 1 + s^2 P(s^2)",
        (0, octant**2),
        by_type(3, 7),
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
    )
    yield odd_fit("tan", mp.tan, octant, by_type(6, 14))
    yield odd_fit("asin", mp.asin, mp.mpf(0.5), by_type(5, 12))
    yield replace(odd_fit("atan", mp.atan, 1.0002 * (root2 - 1), by_type(4, 10)), serial_terms=by_type(None, 1))
    yield odd_fit("sinh", mp.sinh, mp.mpf(1), by_type(3, 7))
    yield Fit(
        "cbrt_seed", "cbrt(x) = P(x)", (1 / root2, root2), by_type(4, 5), mp.cbrt, lambda x: 1 / mp.cbrt(x)
    )
    yield Fit(
        "erf_quotient",
        "erf(s) = s P(s^2) / Q(s^2)",
        (0, by_type(3.92, 5.93) ** 2),
        by_type(6, 13),
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z),
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        divisor_degree=by_type(5, 12),
    )
    yield Fit(
        "erfc_scaled",
        "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)",
        (-1, by_type(0.55, 0.81)),
        by_type(10, 23),
        scaled_erfc,
        lambda t: 1 / scaled_erfc(t),
    )
    if form is DOUBLE:
        yield Fit(
            "reciprocal_gamma_tail",
            "1 / gamma(1 + x) = 1 + x P(x)",
            (-0.5, 0.5),
            16,
            lambda x: (mp.rgamma(1 + x) - 1) / x,
            lambda x: 1,
        )
        yield Fit(
            "stirling_tail",
            "lgamma(s) = (s - 1/2) log(s) - s + log(2 pi) / 2 + P(1 / s^2) / s",
            (0, mp.mpf(1) / 144),
            6,
            lambda z: stirling_rest(1 / mp.sqrt(z)) / mp.sqrt(z),
            mp.sqrt,
        )


def horner(name: str, argument: str, literals: list[str]) -> Iterator[str]:
    yield f"    real {name} = {literals[-1]};"
    for literal in reversed(literals[:-1]):
        yield f"    {name} = __mul_add({name}, {argument}, {literal});"


def polynomial(name: str, literals: list[str], serial_terms: int | None) -> Iterator[str]:
    if serial_terms is None:
        yield from horner(name, "x", literals)
        return
    yield from horner(f"{name}_odd", "x * x", literals[serial_terms + 1 :: 2])
    yield from horner(name, "x * x", literals[serial_terms::2])
    yield f"    {name} = __mul_add({name}_odd, x, {name});"
    for literal in reversed(literals[:serial_terms]):
        yield f"    {name} = __mul_add({name}, x, {literal});"


def function(fit: Fit, form: Format) -> Iterator[str]:
    above, below, error = minimax(fit)
    low, high = (mp.nstr(mp.mpf(end), 4) for end in fit.interval)
    yield f"\n// {fit.meaning}, on [{low}, {high}]. Error 2^{float(mp.log(error, 2)):.1f}."
    yield f"static inline real {fit.name}(real x) {{"
    yield from polynomial("p", [form.literal(term) for term in above], fit.serial_terms)
    if fit.divisor_degree:
        yield from polynomial("q", [form.literal(term) for term in below], fit.serial_terms)
    yield "    return p / q;\n}" if fit.divisor_degree else "    return p;\n}"


def constants(form: Format) -> Iterator[str]:
    def define(name: str, value: Number) -> str:
        return f"#define {name} ({form.literal(value)})"

    def pieces(name: str, value: Number, count: int, spare_bits: int = 0) -> Iterator[str]:
        for index in range(count):
            piece = form.round(value, spare_bits if index == 0 else 0)
            yield define(f"{name}_{index + 1}", piece)
            value -= piece

    yield define("PI", mp.pi)
    yield define("INVERSE_PI", 1 / mp.pi)
    yield define("LN_2", mp.ln2)
    yield define("LOG2_E", 1 / mp.ln2)
    yield define("LOG2_10", mp.log(10, 2))
    yield define("LOG10_E", 1 / mp.ln10)
    yield define("LOG10_2", mp.log10(2))
    yield define("SQRT_HALF", mp.sqrt(0.5))
    yield define("TAN_EIGHTH_PI", mp.tan(mp.pi / 8))
    yield define("CBRT_2", mp.cbrt(2))
    yield define("CBRT_4", mp.cbrt(4))
    yield define("DEGREES_PER_RADIAN", 180 / mp.pi)
    yield define("RADIANS_PER_DEGREE", mp.pi / 180)
    yield define("HALF_LN_2PI", mp.log(2 * mp.pi) / 2)
    yield define("SQRT_2PI", mp.sqrt(2 * mp.pi))
    yield "\n// Constants as sums of pieces."
    yield from pieces("HALF_PI", mp.pi / 2, 3)
    yield from pieces("TWO_THIRDS", mp.mpf(2) / 3, 2)
    yield "\n// The first piece is short, so that its product with any exponent is exact."
    exponent_bits = form.max_exponent.bit_length()
    yield from pieces("LN_2", +mp.ln2, 2, exponent_bits)
    yield from pieces("LOG10_2", mp.log10(2), 2, exponent_bits)

    count = (form.max_exponent + 2 * form.bits + 32) // CHUNK_BITS + 1
    with mp.workprec(CHUNK_BITS * count + 64):
        chunks = [
            int(mp.floor(mp.ldexp(2 / mp.pi, CHUNK_BITS * (i + 1)))) % 2**CHUNK_BITS for i in range(count)
        ]
    yield f"\n// The digits of 2 / pi in base 2^{CHUNK_BITS}."
    yield f"#define TWO_OVER_PI_DIGIT_COUNT {count}"
    lines = (", ".join(f"0x{chunk:06x}" for chunk in chunks[i : i + 10]) for i in range(0, count, 10))
    yield "#define TWO_OVER_PI_DIGITS \\\n    " + ", \\\n    ".join(lines)


def header() -> Iterator[str]:
    yield "// Written by tools/coefficients.py. Change that script, not this file.\n"
    for directive, form in (("#if PRECISION == 32\n", FLOAT), ("\n#else\n", DOUBLE)):
        yield directive
        yield from constants(form)
        for fit in fits(form):
            yield from function(fit, form)
    yield "\n#endif"


if __name__ == "__main__":
    output = Path(__file__).resolve().parent.parent / "cl" / "maths" / "coefficients.h"
    output.write_text("\n".join(header()) + "\n", encoding="utf-8")
