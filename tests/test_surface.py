"""The public surface is what surface.txt lists: names, signatures, commands, options and keys.

Once released, no line of it may go or change its meaning. When something is added on purpose, run
`python tests/test_surface.py > tests/surface.txt`, and see that the difference only adds.
"""

import inspect
import json
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin

from sklearn.dummy import DummyClassifier
from typer.main import get_command

import manylayer
from manylayer import datasets
from manylayer.cli import app, main

MODEL = Path(__file__).parent / "formats" / "format_1.model.json"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def members(name, instance):
    """What an object has beyond what scikit-learn gives every estimator."""
    for member in sorted(m for m in dir(instance) if not m.startswith("_")):
        owner = next((c for c in type(instance).__mro__ if member in vars(c)), type(instance))
        if owner.__module__.startswith("manylayer") and not member.endswith("_request"):
            value = getattr(instance, member, None)
            yield f"{name}.{member}{signature(value) if inspect.ismethod(value) else ''}"


def names(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            yield f"{module.__name__}.{name}, a {value.__base__.__name__}"
        elif callable(value) and value is not manylayer.Network:  # It is never built by hand.
            yield f"{module.__name__}.{name}{signature(value)}"
        else:
            yield f"{module.__name__}.{name}"


def objects_and_keys(folder):
    table = datasets.clumps(60, bits=4).table.select("bit_0", "bit_1", "edge_0")
    X, y = table.drop("edge_0"), table.select("edge_0")
    estimators = [manylayer.FrontierLearner(), manylayer.StreamToLayers(), manylayer.Curriculum()]
    for estimator in estimators:
        given = estimator.get_params()
        lines = members(type(estimator).__name__, estimator.fit(X, y))
        yield from (line for line in lines if line.split(".")[1] not in given)
    for single in (manylayer.FrontierClassifier(), manylayer.FrontierRegressor()):
        lines = members(type(single).__name__, single.fit(X, y.to_series()))
        yield from (line for line in lines if line.split(".")[1] not in single.get_params())
    network = estimators[0].network_
    needed = manylayer.samples_needed(DummyClassifier(), X, y.to_series(), accuracy=0.5)
    yield from members("Network", network)
    yield from members("Network.report()", network.report())
    yield from members("samples_needed()", needed)
    yield from members("TableFile", manylayer.TableFile("orders.csv"))
    yield from members("Dataset", datasets.cards(1))
    yield from members("planted()", datasets.planted(1, inputs=5, concepts=1, depth=1))

    network.save(model := Path(folder, "model.json"))
    table.write_csv(data := Path(folder, "data.csv"))
    for what, result in {
        "Network.check()": dict.fromkeys(network.check(table, accept=network.check(table)).columns),
        "Network.evaluate()": dict.fromkeys(network.evaluate(table).columns),
        "Network.explain()": dict.fromkeys(network.explain(table, 1).columns),
        "samples_needed().to_dict()": needed.to_dict(),
        "show --format json": printed("show", MODEL, "--format", "json") | {"skipped": {}},
        "evaluate --json": printed("evaluate", model, data, "--json"),
    }.items():
        yield f"{what} gives {', '.join(dict.fromkeys(keys(result)))}"


def printed(*arguments):
    with redirect_stdout(StringIO()) as out:
        assert main(list(map(str, arguments))) == 0
    return json.loads(out.getvalue())


def keys(result, within=""):
    if isinstance(result, list):
        yield from keys(result[0] if result else None, within)
    elif isinstance(result, dict):
        for key, value in result.items():
            yield within + key
            yield from keys(value, f"{within}{key}.")


def commands():
    for name, command in get_command(app).commands.items():
        declared = inspect.signature(command.callback).parameters
        for one in command.params:
            kind, _ = get_args(declared[one.name].annotation)
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            is_option = one.param_type_name == "option"
            words = ["/".join([*one.opts, *one.secondary_opts]) if is_option else one.name.upper()]
            words += ["|".join(choices), "(repeatable)" * one.multiple]
            words += ["(required)" * one.required, f"= {one.default}" * (one.default is not None)]
            yield " ".join(filter(None, ["manylayer", name, *words]))


def surface():
    with TemporaryDirectory() as folder:
        return [*names(manylayer), *names(datasets), *objects_and_keys(folder), *commands()]


def test_the_public_surface_is_as_listed():
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_only_the_public_names_are_offered():
    assert (dir(manylayer), dir(datasets)) == (sorted(manylayer.__all__), sorted(datasets.__all__))


if __name__ == "__main__":
    print(*surface(), sep="\n")  # noqa: T201
