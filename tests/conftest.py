"""Fixtures that every part's tests may use."""

import os
import signal
from pathlib import Path

import joblib
import pytest

import manylayer


def pytest_configure() -> None:
    # A shell's background job ignores Ctrl-C, and so would each process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The tests already fill the cores, so a command starts workers only if it is given a number.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"


@pytest.fixture(scope="session")
def _learned_graphs() -> dict[str, object]:
    return {}


@pytest.fixture
def learning_once(_learned_graphs, monkeypatch: pytest.MonkeyPatch) -> None:
    """The learner answers a question that it has had before from memory.

    This is for tests that learn one table again and again, and are not about the learner.
    """
    from manylayer.learning import learner

    learn = learner.learn_graph

    def remembered(*arguments, progress=None, workers=None, **options):
        question = joblib.hash((arguments, options))
        if question not in _learned_graphs:
            graph = learn(*arguments, progress=progress, workers=workers, **options)
            _learned_graphs[question] = graph
        return _learned_graphs[question]

    monkeypatch.setattr(learner, "learn_graph", remembered)


@pytest.fixture(scope="session")
def shared_data(pytestconfig: pytest.Config) -> Path:
    """The folder of public tables, which belong to their authors and are not in this project."""
    folder = pytestconfig.rootpath / os.environ.get("MANYLAYER_DATA", "../shared/data")
    if not folder.is_dir():
        pytest.skip(f"No public tables in {folder}; set MANYLAYER_DATA to their folder.")
    return folder.resolve()


@pytest.fixture(scope="session")
def orders_csv(pytestconfig: pytest.Config) -> Path:
    """The example table."""
    return pytestconfig.rootpath / "examples" / "orders.csv"


@pytest.fixture(scope="session")
def orders_model(orders_csv: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The model that is learned from the example table."""
    targets = ["total", "review", "tier", "tax", "net", "delivery_days", "shipping", "subtotal"]
    path = tmp_path_factory.mktemp("models") / "orders.model.json"
    manylayer.learn(orders_csv, targets).save(path)
    return path
