"""A screening run in the terminal."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from herdlens.cli.terminal import plain
from herdlens.files.plural import counted
from herdlens.screening.advice import percent, title
from herdlens.screening.batch.run import Run
from herdlens.screening.batch.summary import Summary
from herdlens.screening.findings import DISEASES, FLAGGED, NOT_CLEARED, Finding
from herdlens.screening.result import Screening

#: Up to this many photos are each shown, with advice.
FEW = 20
_LISTED = 10
# No green: no signs in one photo is not a clean bill of health.
_STYLES = dict.fromkeys(FLAGGED, "bold red") | dict.fromkeys(NOT_CLEARED, "yellow")


def show(console: Console, run: Run, summary: Summary) -> None:
    """Every result of a small run, or the most urgent of a large one, then the summary."""
    if run.total <= FEW:
        listed = list(run.results())
        console.print(_table(listed))
    else:
        listed = [r for r in run.most_urgent(_LISTED) if r.finding in _STYLES]
        if listed:
            console.print(f"The {len(listed)} most urgent:", style="bold")
            console.print(_table(listed))
    in_order = sorted(listed, key=lambda result: result.urgency)
    for finding, advice in dict.fromkeys((r.finding, r.advice) for r in in_order):
        console.print(f"{finding}: {title(finding)}", style=_STYLES.get(finding, "bold"))
        console.print(Padding(plain(advice), (0, 0, 1, 2), expand=False))
    if run.total > 1:
        _show_summary(console, summary)
    for note in summary.notes:
        console.print(plain(note))


def _table(results: list[Screening]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Photo", overflow="fold")
    table.add_column("Finding", no_wrap=True)
    for disease in DISEASES:
        table.add_column(disease.upper(), justify="right", no_wrap=True)
    table.add_column("Detail", overflow="fold")
    for result in results:
        chances = (result.probabilities[disease] for disease in DISEASES)
        table.add_row(
            plain((result.path or "").replace("\n", r"\n")),
            plain(result.finding, _STYLES.get(result.finding, "")),
            *("" if chance is None else percent(chance) for chance in chances),
            plain(", ".join(filter(None, (result.body_part, result.reason)))),
        )
    return table


def _show_summary(console: Console, summary: Summary) -> None:
    console.print(f"Screened {counted(summary.counts.total(), 'photo')}.", style="bold")
    width = max(map(len, Finding))
    for heading, findings in summary.groups().items():
        console.print(heading)
        for finding, words, count in findings:
            if count:
                line = f"{count:>8,}  {finding:<{width}}  {words}"
                console.print(line, style=_STYLES.get(finding))
    console.print()
    for line in summary.cautions():
        console.print(line)
