"""`herdlens dataset audit` and `herdlens dataset split`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from herdlens.cli.collection_options import Labels, Source, open_collections
from herdlens.cli.terminal import needs_extra, out, plain, progress, say, show_table
from herdlens.errors import CollectionError
from herdlens.files.plural import counted
from herdlens.screening.model import Model

app = typer.Typer(no_args_is_help=True, help="Audit or split a collection of photos.")

_EXAMPLES = 5


@app.command()
def audit(
    source: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write everything found to this .json.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with thumbnails.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="Judge photos with this model, not the built-in one.")
    ] = None,
    label: Labels = None,
) -> None:
    """Look for copies, leaks, poor photos, wrong labels and shortcuts. Labels are optional."""
    with needs_extra("train"):
        from herdlens.dataset import audit as auditing
        from herdlens.dataset.audit_report import write_audit_page
        from herdlens.files.json_reports import check_outputs, write_json

    check_outputs("audit", output, report)
    collection = open_collections([source], label, lenient=True)
    with progress() as show:
        found = auditing.audit(collection, Model(model), show)
    if output is not None:
        write_json(output, "audit", found)
    if report is not None:
        write_audit_page(report, found, collection)

    out.print(f"Audited {counted(found.total, 'file')}.", style="bold")
    _show_classes(found.classes, found.splits())
    show_table(["Check", "Found"], [(name, f"{count:,}") for name, count in found.headlines()])
    for issue in found.unreadable[:_EXAMPLES]:
        out.print(plain(f"{issue.path}: {issue.reason}"))
    for line in found.verdicts():
        out.print(line)
    if not (output or report):
        say("To see which photos these are, add --report audit.html or --output audit.json")


@app.command()
def split(
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A new folder for the photos and manifests.")
    ],
    ratios: Annotated[str, typer.Option(help="Shares of train, val and test.")] = "70,15,15",
    folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="Also divide train and val into folds.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    label: Labels = None,
) -> None:
    """Write a stratified split that keeps copies, animals and farms together."""
    with needs_extra("train"):
        from herdlens.dataset.duplicates.groups import group_photos
        from herdlens.dataset.readers.columns import SPLITS
        from herdlens.dataset.split import check_ratios, split_photos, split_warnings
        from herdlens.dataset.split_writer import check_destination, write_split

    try:
        shares = [float(share) for share in ratios.replace("/", ",").split(",")]
    except ValueError:
        raise CollectionError(f"--ratios {ratios!r} must be numbers, such as 70,15,15") from None
    check_ratios(shares)
    collection = open_collections([source], label)
    check_destination(output, collection.photos)
    with progress() as show:
        grouped = group_photos(collection.photos, Model(), show)
    photos = split_photos(grouped, shares, seed, folds)
    write_split(photos, output)

    names = sorted({photo.label.name for photo in photos})
    counts = {n: dict(Counter(str(p.split) for p in photos if p.label.name == n)) for n in names}
    _show_classes(counts, list(SPLITS))
    for line in (*grouped.left_out(), *split_warnings(photos, shares)):
        say(line, style="yellow")
    say(grouped.how_grouped())
    say(f"Manifest: {output / 'manifest.csv'}")


def _show_classes(counts: dict[str, dict[str, int]], splits: list[str]) -> None:
    rows = [(name, *(f"{row.get(split, 0):,}" for split in splits)) for name, row in counts.items()]
    show_table(["Class", *splits], rows)
