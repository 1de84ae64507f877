"""How a stream is cut up, paused or stored changes nothing."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from manylayer import StreamToLayers
from manylayer.online.state import State
from manylayer.online.stl import Stl

QUICK = {"streak_factor": 40, "threshold_epsilon": 0.12, "linear_c": 0.15}
ROWS = 5000


def awkward_stream():
    """Every kind of column, with kinds, labels and decimals that show themselves late."""
    rng = np.random.default_rng(0)
    late = np.arange(ROWS) >= 40
    n, flag = rng.integers(np.where(late, 9, 2)), rng.random(ROWS) < 0.5
    colour = np.array(["red", "green", "blue"])[rng.integers(np.where(np.arange(ROWS) < 900, 2, 3))]
    X = pl.DataFrame({"n": n, "flag": flag, "colour": colour, "extra": rng.random(ROWS)})
    y = pl.DataFrame(
        {
            "copy": n,
            "half": np.where(np.arange(ROWS) < 100, n // 2, n / 2),
            "both": flag & (colour == "red"),
            "odd": flag ^ (colour == "red"),
            "size": np.where(n < 4, "small", "large"),
        }
    )
    row = pl.int_range(ROWS)
    X = X.with_columns(pl.when(row > 500, row % 13 > 0).then("extra"))
    return X, y.with_columns(pl.when(row > 200, row % 7 > 0).then("odd"))


X, Y = awkward_stream()


def fed(model, cuts):
    for start, stop in pairwise(cuts):
        model.partial_fit(X[start:stop], Y[start:stop])
    return model


def assert_same(stl, other):
    assert stl.events == other.events
    assert stl.units() == other.units()
    assert stl.vocabulary == other.vocabulary
    assert stl.graph().concepts == other.graph().concepts


@pytest.fixture(scope="module", params=["single", "randomized"])
def whole(request):
    model = fed(StreamToLayers(pruning=request.param, **QUICK), [0, ROWS])
    assert {"learned", "failed", "pruned", "kept"} < {event.kind for event in model.events_}
    return model


def fresh(model):
    return StreamToLayers(**model.get_params())


def test_batches_change_nothing(whole):
    cut = fed(fresh(whole), [0, 1, 2, 39, 41, 300, 901, 902, 4097, ROWS])
    assert_same(cut._stl, whole._stl)
    assert cut.predict(X).equals(whole.predict(X))


def test_single_observations_change_nothing(whole):
    model = fresh(whole)
    for inputs, concepts in zip(X.to_dicts(), Y.to_dicts(), strict=True):
        model.learn_one(inputs, {k: v for k, v in concepts.items() if v is not None})
    assert_same(model._stl, whole._stl)
    assert model.predict(X).select(Y.columns).rows() == whole.predict(X).rows()


def test_pickling_half_way_changes_nothing(whole):
    resumed = pickle.loads(pickle.dumps(fed(fresh(whole), [0, 1234])))
    assert_same(fed(resumed, [1234, ROWS])._stl, whole._stl)


def test_the_state_resumes_from_plain_arrays(whole, tmp_path):
    model = fed(fresh(whole), [0, 1234])
    old = model._stl
    np.savez(tmp_path / "state.npz", allow_pickle=False, **old.state._asdict())
    with np.load(tmp_path / "state.npz", allow_pickle=False) as arrays:
        model._stl = Stl(old.constants, State(**arrays), copy.deepcopy(old.vocabulary))
    model._stl.events += old.events
    assert_same(fed(model, [1234, ROWS])._stl, whole._stl)


def test_looking_at_the_network_changes_nothing(whole):
    model = fed(fresh(whole), [0, 50])
    assert model.network_.concepts["copy"]["rows"] <= 50
    assert_same(fed(model, [50, ROWS])._stl, whole._stl)
    assert model.network_.concepts["copy"]["rows"] == 4096


def test_another_seed_gives_another_run(whole):
    assert fed(fresh(whole).set_params(random_state=1), [0, ROWS]).events_ != whole.events_


@pytest.mark.filterwarnings("ignore:After .* observations")
@parametrize_with_checks([StreamToLayers(max_observations=2000)])
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)
