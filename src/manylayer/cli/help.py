"""A command's help. Typer's own shows Python's types, differently in each of its releases."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

from manylayer.cli.reading import READING_OPTIONS


class PlainHelp(TyperCommand):
    """A command with plain help. Its parameters are untyped, as Typer has moved their classes."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = filter(_is_argument, self.params)
        names = [f"{one.metavar}" if one.required else f"[{one.metavar}]" for one in arguments]
        return [*names, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in sorted(self.get_params(ctx), key=_is_argument, reverse=True):
            sections[_section(parameter)].append(_row(parameter, ctx))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _section(parameter: Any) -> str:
    if _is_argument(parameter):
        return "Arguments"
    is_reading = parameter.name in READING_OPTIONS
    return "Reading options, for an ambiguous file" if is_reading else "Options"


def _row(parameter: Any, ctx: Any) -> tuple[str, str]:
    if _is_argument(parameter):
        return parameter.metavar, parameter.help or ""  # An old Typer on a new Click loses it.
    names, _ = parameter.get_help_record(ctx)
    if parameter.required:
        return names, f"{parameter.help} Required."
    if parameter.default is None or parameter.is_flag:
        return names, parameter.help
    return names, f"{parameter.help} By default, {str(parameter.default).removesuffix('.0')}."
