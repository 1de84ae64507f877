"""`manylayer dataset`: a built-in domain as a table file."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from manylayer.cli.arguments import Seed, output_option, stem_of
from manylayer.cli.terminal import console, say
from manylayer.errors import InputError
from manylayer.files import check_destination

if TYPE_CHECKING:
    from manylayer.datasets.dataset import Layer
    from manylayer.tables.table import Table


def _of_planted(metavar: str, text: str, least: int = 0) -> Any:
    return typer.Option(min=least, metavar=metavar, help=f"For planted: {text}")


def dataset(
    name: Annotated[
        Literal["cards", "clumps", "combined", "tuples", "planted"],
        typer.Argument(metavar="NAME", help="cards, clumps, combined, tuples or planted."),
    ],
    output: Annotated[
        Path,
        output_option("FILE", "Where to write, in the extension's format."),
    ],
    rows: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many rows to draw at random.")
    ] = None,
    layers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the layers for `learn --layers`, in TOML."),
    ] = None,
    inputs: Annotated[int | None, _of_planted("N", "how many inputs (20).", 3)] = None,
    concepts: Annotated[int | None, _of_planted("N", "how many concepts (30).", 1)] = None,
    depth: Annotated[int | None, _of_planted("N", "how many layers (5).", 1)] = None,
    noise: Annotated[float | None, _of_planted("SHARE", "concept cells to spoil (0).")] = None,
    blanks: Annotated[float | None, _of_planted("SHARE", "cells to leave blank (0).")] = None,
    seed: Seed = 0,
) -> None:
    """Write a paper's domain, or a planted network, as a table.

    From Utgoff and Stracuzzi's "Many-Layered Learning": cards is solitaire's two stacking rules
    (all 2,704 pairs by default), clumps is runs of ones in a ring of 25 bits (600 rows), and
    combined is both side by side (2,704 rows). From Phillips and Wiles: tuples is four digits,
    given with one unit on for each and wanted back with five on (1,000 rows).

    planted is a random layered network (5,000 rows), whose true rules are saved beside the table:
    for net.csv, in the model file net.truth.json. More rows extend the same table.
    """
    from manylayer.tables.table import check_writable
    from manylayer.training.layers_file import write_layers
    from manylayer.words import counted

    check_writable(output)
    if layers:
        check_destination(layers)
        if layers.suffix.lower() != ".toml":
            raise InputError(f"Cannot write {layers}: layers are TOML. End its name in .toml.")
    given = {
        "inputs": inputs,
        "concepts": concepts,
        "depth": depth,
        "noise": noise,
        "blanks": blanks,
    }
    shape = {setting: value for setting, value in given.items() if value is not None}
    if name == "planted":
        curriculum = _write_planted(output, rows, seed=seed, **shape)
    elif shape:
        raise InputError(
            f"The {name} domain takes no --inputs, --concepts, --depth, --noise or --blanks. "
            "They are for planted."
        )
    else:
        curriculum = _write_domain(name, output, rows, seed)
    if layers:
        write_layers(curriculum, layers)
        say(f"Wrote {counted(len(curriculum), 'layer')} to {layers}")


def _write_domain(name: str, output: Path, rows: int | None, seed: int) -> "tuple[Layer, ...]":
    from manylayer import datasets
    from manylayer.listings.layout import NARROWEST, paragraph
    from manylayer.tables.table import read_table
    from manylayer.words import counted

    make = getattr(datasets, name)
    made: datasets.Dataset = make(seed=seed) if rows is None else make(rows, seed=seed)
    read_table(made.table).write(output)
    say(f"Wrote {counted(made.table.height, 'row')} to {output}")
    for noun, names in (("input", made.inputs), ("concept", made.targets)):
        text = f"{counted(len(names), noun)}: {', '.join(names)}"
        for line in paragraph(text, max(console().width, NARROWEST)):
            say(line)
    return made.curriculum


def _write_planted(output: Path, rows: int | None, **shape: Any) -> "tuple[Layer, ...]":
    from manylayer.cli.progress import progress
    from manylayer.datasets.planting import ROWS, Source
    from manylayer.model.model_file import save
    from manylayer.tables.table import write_parts
    from manylayer.words import counted

    truth = output.with_name(f"{stem_of(output)}.truth.json")
    check_destination(truth)
    total = rows or ROWS
    with progress("Planting") as report:
        source = Source(**shape)

        def parts() -> "Iterator[Table]":
            done = 0
            for part in source.parts(total):
                yield part
                report("Writing", done := done + part.rows, total)

        write_parts(parts(), output)
    save(source.truth, truth)
    say(f"Wrote {counted(total, 'row')} to {output}, and the true rules to {truth}")
    say(
        f"{counted(len(source.truth.inputs), 'input')} and "
        f"{counted(len(source.truth.concepts), 'concept')} in "
        f"{counted(len(source.curriculum), 'layer')}: "
        + shlex.join(["manylayer", "learn", str(output), "-t", "y*"])
    )
    return source.curriculum
