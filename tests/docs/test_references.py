"""The two references hold the whole public surface, as tests/surface.txt pins it, and no more."""

import re
from collections import defaultdict

from pages import blocks, prose, read

SURFACE = read("tests/surface.txt").splitlines()
PYTHON = [line for line in SURFACE if not line.startswith("manylayer ")]
WHOLE_FILES_ONLY = {"--from", "--sheet", "--range", "--header-row"}


def flags(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def sections(page):
    """The text under each heading of the second level."""
    return dict(part.split("\n", 1) for part in re.split("(?m)^## ", read(page))[1:])


def rows(text):
    """Of the tables whose first column holds options, each row's cells."""
    return [re.split(r"(?<!\\)\|", row)[1:-1] for row in re.findall(r"(?m)^\| `-.*", text)]


def documented():
    """For each command, the rows of its own section, and the shared rows that apply to it."""
    found = sections("docs/commands.md")
    commands = {name: rows(text) for name, text in found.items() if name.islower()}
    for row in rows(found["Shared options"]):
        for name in re.findall(r"`(\w+)`", row[1]):
            commands[name].append(row)
    reading = rows(sections("docs/files.md")["Options"])
    for name in re.findall(r"\[`(\w+) [^`]*DATA", read("docs/commands.md")):
        commands[name] += reading
    commands["stream"] += [row for row in reading if not flags(row[0]) & WHOLE_FILES_ONLY]
    return commands


def declared():
    """For each command, a line for each of its arguments and options."""
    commands = defaultdict(list)
    for line in SURFACE:
        if line not in PYTHON:
            _, name, parameter = line.split(" ", 2)
            commands[name].append(parameter)
    return commands


def test_each_command_has_just_its_options():
    listed = {name: flags(" ".join(row[0] for row in own)) for name, own in documented().items()}
    assert listed == {name: flags(" ".join(lines)) for name, lines in declared().items()}


def test_each_option_has_its_choices_and_its_default():
    missing, listed = [], documented()
    for name, lines in declared().items():
        for line in filter(flags, lines):
            row = " ".join(" ".join(row) for row in listed[name] if flags(row[0]) & flags(line))
            said = {word.rstrip(".") for word in re.findall(r"-?[\w.]+", row)}
            values = {word.removesuffix(".0") for word in re.findall(r"(?<=[ |])[-\w.]+", line)}
            missing += [(name, line, value) for value in values - said - {"True", "False"}]
    assert missing == []


def test_the_signatures_are_the_real_ones():
    listed = "\n".join(block.text for block in blocks("docs/api.md") if block.language == "text")
    signatures = re.sub(r"\n +", " ", listed).replace('"', "'").splitlines()
    real = [line for line in PYTHON if re.match(r"(manylayer|Network)[\w.]+\([^)].*\)$", line)]
    real = [line.replace("Network.", "network.") for line in real]
    assert sorted(filter(None, signatures)) == sorted(real)


def test_every_public_name_and_key_is_described():
    quoted = " ".join(re.findall("`[^`\n]+`", prose("docs/api.md") + prose("docs/commands.md")))
    names = re.sub(r"(?m)\([^)].*\)$| gives|, a ", " ", "\n".join(PYTHON))
    assert sorted(set(re.findall(r"\w+", names)) - set(re.findall(r"\w+", quoted))) == []
