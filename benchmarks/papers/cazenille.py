"""Tests the claims of Cazenille et al. (2012) on a study's folder, and refreshes docs/results/papers.md from it."""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from evoflash.evolve.study import store
from evoflash.evolve.study.store import Run
from evoflash.reports.pictures.encoding import encoded
from evoflash.reports.results import figures
from evoflash.reports.results.panels import Panel, Series, panels_of
from evoflash.reports.results.statistics import ALPHA, rank_sum

ROOT = Path(__file__).parents[2]
SEEDS, CARTS, SEVERAL = 30, (1, 3, 5), (3, 5)
CLASSIC = ("mlp", "esn", "neat", "hyperneat")
SUMMING, PRODUCT = ("c-mlp", "c-mlp-wp"), ("c-honn", "c-honn-wp")
MODULAR = ("ahhs", *SUMMING, *PRODUCT)
FAMILIES = (*CLASSIC, "honn", *MODULAR)
BALANCED, OPTIMAL = 0.8, 0.85
HOLDS, FAILS, OPEN = "**holds**", "**does not hold**", "too few runs to say"
NOT_RUN = "a case has no run"


class Sample(NamedTuple):
    values: list[float]
    fewest: int  # runs of any one case in it


class Results:
    def __init__(self, folder: Path) -> None:
        self.design, self.runs = store.load_design(folder), store.load_runs(folder)
        self.panels = {_setting(panel.series[0]): panel for panel in panels_of(self.design, self.runs)}

    def of(self, velocities: bool, carts: int, family: str) -> list[Run]:
        panel = self.panels.get((velocities, carts), Panel("", []))
        return [run for series in panel.series if series.name == family for run in series.runs]

    def sampler(self, velocities: bool) -> Callable[..., Sample]:
        def sample(carts: Sequence[int], families: Sequence[str], measure=lambda run: run.fitness) -> Sample:
            cases = [self.of(velocities, count, family) for count in carts for family in families]
            return Sample([measure(run) for runs in cases for run in runs], min(map(len, cases)))

        return sample


def _setting(series: Series) -> tuple[bool, int]:
    task = series.case.experiment["task"]
    return task["velocities"], task["modules"]


def but(*families: str) -> list[str]:
    return [family for family in FAMILIES if family not in families]


def elsewhere(run: Run) -> float:
    return float(np.mean([run.transfer[count] for count in (1, 2, 4, 5)]))


def early(run: Run) -> float:
    return float(figures.best_so_far(run.records, np.array([10_000.0]))[0])


def kept(sample: Callable[..., Sample]) -> Sample:
    """Each modular run on several carts, as a share of its family's median on one."""
    pairs = [(sample(SEVERAL, [family]), sample([1], [family])) for family in MODULAR]
    shares = [value / np.median(one.values) for many, one in pairs if one.values for value in many.values]
    return Sample(shares, min(min(many.fewest, one.fewest) for many, one in pairs))


def verdict(p: float, as_claimed: bool, fewest: int) -> str:
    if p < ALPHA:
        return HOLDS if as_claimed else FAILS
    return FAILS if fewest >= SEEDS else OPEN


def beats(first: Sample, second: Sample) -> list[str]:
    runs = f"{len(first.values)} and {len(second.values)}"
    if not (first.fewest and second.fewest):
        return [NOT_RUN, runs, "", OPEN]
    effect, p = rank_sum(first.values, second.values)
    medians = f"{np.median(first.values):.2f} against {np.median(second.values):.2f}"
    return [medians, runs, f"{p:.2g}", verdict(p, effect > 0.5, min(first.fewest, second.fewest))]


def exceeds(sample: Sample, level: float) -> list[str]:
    count = len(sample.values)
    if not sample.fewest:
        return [NOT_RUN, str(count), "", OPEN]
    above = sum(value > level for value in sample.values)
    p = stats.binomtest(above, count).pvalue
    figure = f"{np.median(sample.values):.2f}; {above} above {level}"
    return [figure, str(count), f"{p:.2g}", verdict(p, 2 * above > count, sample.fewest)]


def never_reaches(sample: Sample, level: float) -> list[str]:
    best = max(sample.values, default=0.0)
    found = FAILS if best >= level else HOLDS if sample.fewest >= SEEDS else OPEN
    return [f"best {best:.2f}" if sample.values else "", str(len(sample.values)), "", found]


def with_velocities(results: Results) -> Iterator[tuple[str, list[str]]]:
    s = results.sampler(True)
    yield "1 cart: the classic families do very well", exceeds(s([1], CLASSIC), BALANCED)
    yield "1 cart: the others beat `honn`", beats(s([1], but("honn")), s([1], ["honn"]))
    yield (
        "The classic families do better on 1 cart than on several",
        beats(s([1], CLASSIC), s(SEVERAL, CLASSIC)),
    )
    yield "The modular families stay as good on several carts (share of 1 cart's)", exceeds(kept(s), 0.8)
    yield "Most families pass 0.6 on several carts", exceeds(s(SEVERAL, FAMILIES), 0.6)
    for n in SEVERAL:
        best, patterned = ("c-mlp-wp", *PRODUCT), ("c-mlp-wp", "c-honn-wp")
        yield f"{n} carts: the modular families beat the rest", beats(s([n], MODULAR), s([n], but(*MODULAR)))
        yield f"{n} carts: they beat `mlp` and `esn`", beats(s([n], MODULAR), s([n], CLASSIC[:2]))
        yield f"{n} carts: they beat `neat` and `hyperneat`", beats(s([n], MODULAR), s([n], CLASSIC[2:]))
        yield (
            f"{n} carts: `c-mlp-wp` and both `c-honn` beat the other modular ones",
            beats(s([n], best), s([n], ["c-mlp", "ahhs"])),
        )
        yield (
            f"{n} carts: patterns help (`-wp` against plain)",
            beats(s([n], patterned), s([n], ["c-mlp", "c-honn"])),
        )
        yield (
            f"{n} carts: product units alone hurt (`mlp` against `honn`)",
            beats(s([n], ["mlp"]), s([n], ["honn"])),
        )
        yield (
            f"{n} carts: in compartments they help (`c-honn` against `c-mlp`, with `-wp`)",
            beats(s([n], PRODUCT), s([n], SUMMING)),
        )
    failing = CLASSIC[:3]
    yield (
        "Transfer: the others beat `mlp`, `esn` and `neat`",
        beats(s([3], but(*failing), elsewhere), s([3], failing, elsewhere)),
    )
    yield "Transfer: those others stay good", exceeds(s([3], but(*failing), elsewhere), 0.5)


def without_velocities(results: Results) -> Iterator[tuple[str, list[str]]]:
    s = results.sampler(False)
    yield "1 cart: `mlp` balances with no memory", exceeds(s([1], ["mlp"]), BALANCED)
    for n in CARTS:
        yield f"{n} cart{'s' * (n > 1)}: `honn` beats the rest", beats(s([n], ["honn"]), s([n], but("honn")))
    yield "3 carts: the modular families beat the classic ones", beats(s([3], MODULAR), s([3], CLASSIC))
    yield "`ahhs` drops from 3 carts to 5", beats(s([3], ["ahhs"]), s([5], ["ahhs"]))
    yield f"No run solves several carts (reaches {OPTIMAL})", never_reaches(s(SEVERAL, FAMILIES), OPTIMAL)
    yield "3 carts: `c-mlp` is slightly better than `c-honn`", beats(s([3], ["c-mlp"]), s([3], ["c-honn"]))
    yield (
        "Transfer: `c-mlp` and `c-honn` beat `honn` and `mlp` (Figure 8)",
        beats(s([3], ["c-mlp", "c-honn"], elsewhere), s([3], ["honn", "mlp"], elsewhere)),
    )
    yield (
        "3 carts, at 10,000 evaluations: both `c-honn` lead `mlp`, `honn` and both `c-mlp` (Figure 9)",
        beats(s([3], PRODUCT, early), s([3], ["mlp", "honn", *SUMMING], early)),
    )
    yield (
        "By then `c-honn` has almost converged (share of its final fitness)",
        exceeds(s([3], ["c-honn"], lambda run: early(run) / run.fitness), 0.9),
    )


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def medians(results: Results) -> str:
    def cell(runs: list[Run]) -> str:
        return f"{np.median([run.fitness for run in runs]):.2f} ({len(runs)})" if runs else "not run"

    settings = [(velocities, carts) for velocities in (True, False) for carts in CARTS]
    head = ["Family", *(f"{carts}, {'with' if velocities else 'without'}" for velocities, carts in settings)]
    return table(
        head, [[f"`{name}`", *(cell(results.of(*at, name)) for at in settings)] for name in FAMILIES]
    )


def cost(results: Results) -> str:
    seconds = [series.values("cpu_seconds") for panel in results.panels.values() for series in panel.series]
    text = (
        f"This page stands on **{sum(map(len, seconds)):,} of the 1,800 runs**, in {len(seconds)} of the 60 cases. "
        f"They took {sum(map(sum, seconds)) / 60:,.0f} CPU minutes."
    )
    hours = SEEDS * sum(map(np.mean, seconds)) / 3600
    part = "the whole design" if len(seconds) == len(results.design.cases) else "those cases alone"
    return f"{text}\nAt each case's mean, 30 seeds of {part} cost {hours:.1f} CPU hours."


def claims(found: Iterator[tuple[str, list[str]]]) -> str:
    rows = [[claim, *cells] for claim, cells in found]
    tally = Counter(row[-1] for row in rows)
    summary = f"{tally[HOLDS]} hold, {tally[FAILS]} do not, and {tally[OPEN]} are open."
    return f"{summary}\n\n{table(['Claim', 'Our median', 'Runs', 'p', 'Verdict'], rows)}"


def overview(results: Results, counts: Sequence[int], draw: Callable[..., None]) -> Figure:
    counts = [n for n in counts if any((velocities, n) in results.panels for velocities in (True, False))]
    figure = Figure(figsize=(10, 0.7 + 2.8 * len(counts)), layout="constrained")
    for row, carts in zip(figure.subplots(len(counts), 2, sharey=True, squeeze=False), counts, strict=True):
        for axes, velocities in zip(row, (True, False), strict=True):
            axes.set_title(
                f"{carts} cart{'s' * (carts > 1)}, {'with' if velocities else 'without'} velocities"
            )
            if panel := results.panels.get((velocities, carts)):
                draw(axes, panel)
            else:
                axes.text(0.5, 0.5, "not run", ha="center", transform=axes.transAxes)
                axes.set_xticks([])
            axes.set_ylim(0, 1)
    return figure


def refresh(results: Results) -> None:
    blocks = {
        "cost": cost(results),
        "medians": medians(results),
        "with": claims(with_velocities(results)),
        "without": claims(without_velocities(results)),
    }
    page, images = ROOT / "docs/results/papers.md", ROOT / "docs" / "images"
    marked = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda at: f"{at[1]}{blocks[at[2]]}\n{at[3]}", page.read_text()))
    (ROOT / "examples/studies/cazenille.csv").write_bytes(
        store.table_text(results.design, results.runs).encode()
    )
    (images / "cazenille-7.png").write_bytes(encoded(overview(results, CARTS, figures.box_plot)))
    transfer = figures.transfer_figure(results.panels[False, 3], results.design.transfer)
    (images / "cazenille-8.png").write_bytes(encoded(transfer))
    curves = overview(results, [3], figures.curves)
    (images / "cazenille-9.png").write_bytes(encoded(figures.legend(curves, curves.axes[0], "")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the --out of examples/studies/cazenille.toml")
    results = Results(parser.parse_args().folder)
    if any((velocities, 3) not in results.panels for velocities in (True, False)):
        parser.error("the figures need runs on 3 carts, with and without velocities")
    refresh(results)
