"""How often intervals cover and alarms are false, on generated tables whose truth is known.

    python -m benchmarks.calibration [--tables 100] [--seed 0] [--figure WORD] [WORD ...]

Words pick settings by name. A figure that looks doubtful in a setting is measured there on four
times as many tables again. Prints one Markdown table, and under it every miss.
"""

import argparse
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from zlib import crc32

import numpy as np
from scipy import stats

from benchmarks import calibration_compare as compare
from benchmarks.calibration_parts import PARTS, Outcome, Outcomes, Study

SLACK = 0.03  # a 95% interval must cover 92%, and a 90% one 87%
BEYOND_ERROR = 0.01  # the p-value under which a rate is not put down to simulation error
FEWEST_SHOWN = 50  # tables; a rate from fewer counts only if it is beyond simulation error
AGAIN = 4

# For each layout of the rows, the laws of the target and the numbers of rows to try.
GRID: dict[str, dict[str, tuple[int, ...]]] = {
    "plain": {
        "Gaussian": (50, 500, 5_000),
        "lognormal": (50, 500, 5_000),
        "75% zeros": (50, 500),
        "95% zeros": (500, 5_000),
        "class of 40%": (50, 500),
        "class of 3%": (50, 500, 5_000),
        "three classes": (50, 500),
    },
    "one split": {"Gaussian": (200,), "class of 3%": (2_000,)},
    "8 groups": {"Gaussian": (50, 800), "class of 40%": (800,)},
    "15 groups": {"Gaussian": (800,), "lognormal": (800,), "class of 40%": (5_000,)},
    "30 groups": {"Gaussian": (200, 5_000), "75% zeros": (1_000,), "class of 3%": (2_000,)},
    "40 uneven groups": {"Gaussian": (1_000,), "lognormal": (1_000,), "class of 40%": (1_000,)},
    "200 groups": {"Gaussian": (1_000,), "75% zeros": (5_000,), "class of 3%": (5_000,)},
    "40 groups, one split": {"Gaussian": (800,), "class of 40%": (800,)},
    "time, independent": {"Gaussian": (50, 400), "class of 40%": (400,)},
    "time, correlation 0.7": {
        "Gaussian": (50, 400),
        "lognormal": (400,),
        "75% zeros": (5_000,),
        "class of 40%": (400,),
    },
    "time, correlation 0.95": {
        "Gaussian": (400, 5_000),
        "class of 40%": (400,),
        "class of 3%": (5_000,),
    },
    "time, 10 rows a day": {"Gaussian": (500,), "class of 40%": (5_000,)},
}

# Draws one table, and yields at least the figures that are asked for, if it has them.
Simulation = Callable[[np.random.Generator, Collection[str]], Outcomes]


def of_models(
    layout: str, law: str, rows: int, rng: np.random.Generator, figures: Collection[str]
) -> Outcomes:
    parts = [part for part, stated in PARTS.items() if stated.keys() & figures]
    if parts:
        study = Study(rng, layout, law, rows)
        for part in parts:
            yield from part(study)


def of_compare(setting: str, rng: np.random.Generator, figures: Collection[str]) -> Outcomes:
    if compare.PROMISED.keys() & figures:
        for figure, happened in compare.outcomes(rng, setting):
            yield Outcome(f"compare: {figure}", happened)


SETTINGS: dict[str, Simulation] = {
    f"{layout}; {law}; {rows:,} rows": partial(of_models, layout, law, rows)
    for layout, laws in GRID.items()
    for law, sizes in laws.items()
    for rows in sizes
} | {setting: partial(of_compare, setting) for setting in compare.SETTINGS}
STATED = {name: rate for each in (*PARTS.values(), compare.PROMISED) for name, rate in each.items()}


@dataclass
class Tally:
    """One figure in one setting: what happened in those of the `tables` that showed it."""

    figure: str
    setting: str
    tables: int = 0
    shown: list[float] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)

    @property
    def is_cover(self) -> bool:
        return STATED[self.figure] > 0.5

    @property
    def rate(self) -> float:
        return float(np.mean(self.shown)) if self.shown else np.nan

    @property
    def wrong(self) -> float:
        return 1 - self.rate if self.is_cover else self.rate

    @property
    def allowed(self) -> float:
        return 1 - STATED[self.figure] + SLACK if self.is_cover else STATED[self.figure]

    @property
    def doubtful(self) -> bool:
        """Halfway from the stated cover to the target, or half again as many false alarms."""
        return self.wrong > (self.allowed - SLACK / 2 if self.is_cover else 1.5 * self.allowed)

    @property
    def beyond_error(self) -> bool:
        if not self.shown:
            return False
        wrong = round(self.wrong * len(self.shown))
        return bool(stats.binom.sf(wrong - 1, len(self.shown), self.allowed) < BEYOND_ERROR)

    @property
    def misses(self) -> bool:
        under = self.is_cover and len(self.shown) >= FEWEST_SHOWN and self.wrong > self.allowed
        return self.beyond_error or (under and not np.isclose(self.wrong, self.allowed))


def measure(
    setting: str, tables: int, seed: int = 0, figures: Collection[str] = tuple(STATED)
) -> list[Tally]:
    """A tally for each of the `figures` that the setting has."""
    rng = np.random.default_rng([seed, crc32(setting.encode())])
    tallies = {figure: Tally(figure, setting) for figure in figures}

    def draw(count: int, wanted: Collection[str]) -> set[str]:
        outcomes = [each for _ in range(count) for each in SETTINGS[setting](rng, wanted)]
        for figure, happened, width in outcomes:
            if figure in wanted and happened is not None:
                tallies[figure].shown.append(float(happened))
                tallies[figure].widths.append(width)
        for figure in wanted:
            tallies[figure].tables += count
        return {each.figure for each in outcomes}

    present = draw(tables, figures)
    draw(AGAIN * tables, [figure for figure, each in tallies.items() if each.doubtful])
    return [each for figure, each in tallies.items() if figure in present]


def _percent(share: float) -> str:
    return "–" if np.isnan(share) else f"{share:.1%}"


def _row(tallies: list[Tally]) -> list[str]:
    """Settings count equally, however many tables each took."""
    rated = [each for each in tallies if len(each.shown) >= FEWEST_SHOWN]
    rated = rated or [each for each in tallies if each.shown] or tallies
    worst = max(rated, key=lambda each: each.wrong)
    ordinary = [t for t in tallies if t.setting.startswith("plain") and "; 50 " not in t.setting]
    shown, widths = zip(*map(_usefulness, (tallies, ordinary)), strict=True)
    rates = STATED[worst.figure], np.mean([each.rate for each in rated]), worst.rate
    stated, mean, lowest = map(_percent, rates)
    if plain := [each.rate for each in ordinary if each in rated]:
        mean += f" ({_percent(np.mean(plain))})"
    width = "" if set(widths) == {"–"} else "{} ({})".format(*widths)
    return [worst.figure, stated, mean, lowest, worst.setting, "{} ({})".format(*shown), width]


def _usefulness(tallies: list[Tally]) -> tuple[str, str]:
    """The share of tables that show the figure, and its median width over a naive interval's."""
    shown = [len(each.shown) / each.tables for each in tallies]
    widths = [np.nanmedian(each.widths) for each in tallies if np.isfinite(each.widths).any()]
    return f"{np.mean(shown):.0%}" if shown else "–", f"{np.median(widths):.1f}" if widths else "–"


def report(tallies: Iterable[Tally]) -> Iterator[str]:
    """In brackets are the figures for plain rows, 500 or more."""
    by_figure: dict[str, list[Tally]] = {figure: [] for figure in STATED}
    for each in tallies:
        by_figure[each.figure].append(each)
    yield "| Figure | Stated | Mean (plain) | Worst | Its setting | Shown (plain) | Width (plain) |"
    yield "|---" * 7 + "|"
    for each in filter(None, by_figure.values()):
        yield f"| {' | '.join(_row(each))} |"
    misses = [each for same in by_figure.values() for each in same if each.misses]
    yield f"\nMisses: {len(misses)} of {sum(map(len, by_figure.values())):,}."
    for each in misses:
        error = "beyond" if each.beyond_error else "within"
        yield (
            f"- {each.figure}, in {each.setting}: {_percent(each.rate)} of the "
            f"{len(each.shown)} shown in {each.tables} tables, {error} simulation error"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--figure", default="", help="Only the figures with this in their name.")
    given = parser.parse_args()
    settings = [name for name in SETTINGS if all(word in name for word in given.words)]
    figures = [name for name in STATED if given.figure in name]
    if not (settings and figures):
        parser.error("No setting or figure has such a name.")
    tallies = (t for name in settings for t in measure(name, given.tables, given.seed, figures))
    print(*report(tallies), sep="\n")


if __name__ == "__main__":
    main()
