"""`manylayer stream`: from rows without end to a saved model."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from manylayer.cli.arguments import (
    Ignore,
    Seed,
    Share,
    Targets,
    check_model_path,
    output_option,
    stem_of,
)
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import print_rules, say, tell
from manylayer.errors import InputError
from manylayer.files import check_destination, locked
from manylayer.files.urls import Url
from manylayer.tables.table_file import TableArgument

if TYPE_CHECKING:
    from manylayer.training.streams.learner import StreamEvent
    from manylayer.training.streams.running import StreamRun

MOST_RULE_LETTERS = 100
STANDARD_INPUT = TableArgument("-")

_WORDING = {
    "learned": "learned {}",
    "relearned": "relearned {}",
    "rewired": "rewired {}",
    "lost": "{} does not hold, and no other rule fits",
    "changed": "{} has stopped holding; relearning it from this row on",
}


@reading_options(but=("tables", "sheet", "range", "header_row"))
def stream(
    targets: Targets,
    data: Annotated[
        TableArgument,
        typer.Argument(
            metavar="FILE",
            parser=TableArgument,
            help="CSV, TSV or JSON Lines, which may be gzipped. By default, standard input.",
        ),
    ] = STANDARD_INPUT,
    ignore: Ignore = None,
    learner: Annotated[
        Literal["frontier", "stl"],
        typer.Option(help="frontier solves for each rule; stl is the paper's own."),
    ] = "frontier",
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Save progress here, and resume from it if it exists."),
    ] = None,
    every: Annotated[
        float, typer.Option(min=0, metavar="S", help="The seconds between checkpoints.")
    ] = 10.0,
    skip_malformed: Annotated[
        bool, typer.Option("--skip-malformed", help="Count malformed lines instead of stopping.")
    ] = False,
    output: Annotated[
        Path | None,
        output_option(
            "MODEL",
            "Where to save the model. The default is named after FILE, or stream.model.json.",
        ),
    ] = None,
    share: Share = True,
    seed: Seed = 0,
) -> None:
    """Learn from a file or pipe of any length, in bounded memory.

    Rows may state only some columns, and columns and classes may appear late. Ctrl-C saves.

    With a checkpoint, a file or pipe that was read before is continued from where it stopped,
    and any other pipe adds its rows. Unlike a model, a checkpoint holds rows.
    """
    from manylayer.training.replacing import check_replaceable
    from manylayer.training.streams.checkpoint import load
    from manylayer.training.streams.running import StreamRun
    from manylayer.training.streams.stream import Stream, StreamOptions

    if isinstance(data.path, Url):
        raise InputError(f"A stream reads a file or a pipe, and not {data}. Use `learn`.")
    source = None if str(data) == "-" else Path(data)
    stem = stem_of(source) if source else "stream"
    is_named, output = output is not None, output or Path(f"{stem}.model.json")
    _check_paths(source, checkpoint, output)
    options = StreamOptions(_patterns(targets), _patterns(ignore or []), learner, seed, share)
    if both := set(options.targets) & set(options.ignore):
        raise InputError(f"Column {min(both)!r} is both a target and ignored. Choose one.")
    signals: list[int] = []
    # A stream may never end, so a second one is refused and does not wait.
    with locked(checkpoint) if checkpoint else nullcontext(), locked(output):
        if not is_named:
            check_replaceable(output, None, ())
        state = (
            load(checkpoint, options)
            if checkpoint and checkpoint.exists()
            else Stream.start(options)
        )
        saved = "saved the checkpoint" if checkpoint else "read so far"
        run = StreamRun(
            state,
            source,
            data,
            checkpoint,
            output,
            every,
            skip_malformed,
            tell=_tell,
            tell_resumed=lambda is_new: tell(
                f"Resuming after row {state.rows:,}." + " This input is new." * is_new
            ),
            tell_saved=lambda: tell(f"row {state.rows:,}: {saved}"),
            is_stopping=lambda: bool(signals),
        )
        _follow(run, signals.append)
        if state.rows or not signals:
            _finish(run)
    if signals:
        raise typer.Exit(128 + signals[0])


def _follow(run: "StreamRun", note: Callable[[int], None]) -> None:
    from manylayer.training.streams.running import Stopped

    before = run.stream.rows
    try:
        with _deferring_signals(note):
            run.follow()
    except (Stopped, InputError) as stop:
        if run.checkpoint and run.saved_rows > before:
            tell(f"Stopped after row {run.saved_rows:,}, and saved {run.checkpoint}.")
        if isinstance(stop, InputError):
            raise
        if run.stream.rows:
            tell("Finishing the model. Press Ctrl-C again to go without it.")


def _finish(run: "StreamRun") -> None:
    from manylayer.words import counted

    print_rules(run.finish(), brief=True)
    malformed = run.stream.malformed
    skipped = f", and skipped {counted(malformed, 'malformed line')}" if malformed else ""
    say(f"Read {counted(run.stream.rows, 'row')}{skipped}.")
    say(f"Saved the model to {run.output}")


def _check_paths(source: Path | None, checkpoint: Path | None, output: Path) -> None:
    check_model_path(output, source)
    if checkpoint:
        check_destination(checkpoint)
        if checkpoint.resolve() in (output.resolve(), source and source.resolve()):
            raise InputError(f"The checkpoint needs a file of its own, but {checkpoint} is in use.")


def _patterns(given: list[str]) -> tuple[str, ...]:
    return tuple(sorted({pattern.strip() for pattern in given}))


def _tell(event: "StreamEvent") -> None:
    from manylayer.language.printing import name_text

    rule = (
        event.rule
        if len(event.rule) <= MOST_RULE_LETTERS
        else f"{event.rule[:MOST_RULE_LETTERS]}..."
    )
    subject = f"{name_text(event.concept)} = {rule}" if rule else event.concept
    tell(f"row {event.row:,}: {_WORDING[event.kind].format(subject)}")


@contextmanager
def _deferring_signals(note: Callable[[int], None]) -> Iterator[None]:
    """Only note Ctrl-C and a request to terminate, so that work stops where it can be saved."""
    numbers = signal.SIGINT, signal.SIGTERM
    earlier = {n: signal.signal(n, lambda number, _: note(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
