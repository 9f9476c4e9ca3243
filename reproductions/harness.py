"""What every reproduction shares: its config, its figures and the claims that it checks."""

import argparse
import json
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from scipy import stats

from transitsig.core.arrays import Floats

LEVEL = 0.01  # of every statistical test of an agreement


@dataclass(frozen=True)
class Claim:
    """A row of the table. `holds` is the test of our `verdict`, or None where we only report."""

    quantity: str
    source: str
    ours: str
    holds: bool | None
    verdict: str = "agrees"

    def row(self) -> str:
        verdict = self.verdict if self.holds is None or self.holds else "FAILED"
        return f"| {self.quantity} | {self.source} | {self.ours} | {verdict} |"


@dataclass(frozen=True)
class Job:
    config: SimpleNamespace
    folder: Path

    def save(self, figure: Figure, name: str) -> None:
        figure.savefig(self.folder / f"{name}.png", dpi=100, metadata={"Software": None})

    def store(self, name: str, rows: list[dict[str, object]]) -> None:
        """Keep a simulation, so that the figures which share it need not run it again."""
        Table(rows).write(self.folder / f"{name}.ecsv", overwrite=True)

    def load(self, name: str) -> Table:
        return Table.read(self.folder / f"{name}.ecsv")


def main(reproduce: Callable[[Job], Iterable[Claim]]) -> None:
    """Run a script from the command line. Exit with status 1 if a claim does not hold."""
    parser = argparse.ArgumentParser()
    parser.add_argument("config", type=Path)
    parser.add_argument("claims", type=Path, help="JSON file to write; figures go beside it")
    arguments = parser.parse_args()
    arguments.claims.parent.mkdir(parents=True, exist_ok=True)
    claims = list(reproduce(Job(read_config(arguments.config), arguments.claims.parent)))
    rows = [asdict(claim) for claim in claims]
    arguments.claims.write_text(json.dumps(rows, indent=1, default=bool), encoding="utf-8")
    for claim in claims:
        print(claim.row())
    if not all(claim.holds is None or claim.holds for claim in claims):
        raise SystemExit(1)


def read_config(path: Path) -> SimpleNamespace:
    return SimpleNamespace(**tomllib.loads(path.read_text(encoding="utf-8")))


def as_printed(quantity: str, printed: str, value: float, style: str) -> Claim:
    """Our value must round to the one that the source prints."""
    ours = format(value, style)
    return Claim(quantity, printed, ours, float(ours) == float(printed))


def uniform(quantity: str, p_values: Floats) -> Claim:
    chance = stats.kstest(p_values, "uniform").pvalue
    return Claim(quantity, "uniform", describe_p_values(p_values), chance > LEVEL)


def describe_p_values(p_values: Floats) -> str:
    chance = stats.kstest(p_values, "uniform").pvalue
    tenth, hundredth = np.mean(p_values < 0.1), np.mean(p_values < 0.01)
    return f"KS p = {chance:.2g}; {tenth:.1%} below 0.1, {hundredth:.1%} below 0.01"


def tail_rate(quantity: str, p_values: Floats, alpha: float) -> Claim:
    count = int((p_values < alpha).sum())
    holds = stats.binomtest(count, len(p_values), alpha).pvalue > LEVEL
    return Claim(quantity, f"{alpha:.1%}", f"{count / len(p_values):.2%} of {len(p_values)}", holds)


def panels(columns: int, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.2 * columns, 3.5 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def plain_ticks(axis: Axis, ticks: list[float]) -> None:
    """For a logarithmic axis that spans too little for powers of ten."""
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_minor_formatter("")


def plot_survival(axes: Axes, values: Floats, **style: object) -> None:
    """The fraction of simulations that reach each value."""
    axes.semilogy(np.sort(values), np.arange(len(values), 0, -1) / len(values), **style)


def plot_calibration(axes: Axes, curves: dict[str, Floats]) -> None:
    """Analytic p-values against their ranks, with the band that holds 95% of exact ones."""
    count = len(next(iter(curves.values())))
    rank = np.arange(1, count + 1)
    band = stats.beta.interval(0.95, rank, rank[::-1])
    axes.fill_between(rank / count, *band, color="0.88", label="95% band")
    for label, p_values in curves.items():
        axes.loglog(rank / count, np.sort(p_values), label=label)
    axes.set(xlabel="empirical p-value", ylabel="analytic p-value", ylim=(0.1 / count, 1.3))
    axes.legend(loc="lower right")
