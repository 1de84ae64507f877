import numpy as np
import pytest
from scipy import stats

from manylayer.samples.answer import answer
from manylayer.samples.evidence import RunScores
from manylayer.samples.forecast import forecast
from manylayer.samples.goal import Goal
from manylayer.samples.intervals import mean_interval, rows_interval, rows_to_show
from manylayer.samples.marking import Mark, Measure, mark
from manylayer.samples.search import bisect, confirm, geometric
from manylayer.samples.study import SizeSearch, sizes_up_to
from manylayer.samples.training import TrainingRun
from manylayer.samples.trials import Trials

SIZES = geometric(10, 1500, 36)


def marked(score, rows=10**6):
    return Mark(score, score * (1 - score), rows)


def study_of(score_of, goal, seed=0):
    def trial(size, seed):
        return TrainingRun([marked(score_of(size, np.random.default_rng(seed)))], 10**6)

    measures = [Measure("y", "accuracy", goal.accuracy, 0.5)]
    return SizeSearch(Trials(trial, seed=seed), measures, goal, sizes_up_to(10_000), np.inf)


def exact_or_far_off(size, rng):
    return 0.5 if rng.random() < np.exp(-size / 100) else 1.0


@pytest.mark.parametrize("needed", [1, 11, 200, 1500, 1501])
def test_bisection_agrees_with_a_scan(needed):
    scanned = next((size for size in SIZES if size >= needed), None)
    assert bisect(SIZES, lambda size: size >= needed) == scanned


def test_confirmation_moves_up_or_gives_up():
    assert confirm(SIZES, SIZES[5], lambda size: size >= SIZES[7]) == SIZES[7]
    assert confirm(SIZES, SIZES[5], lambda size: size == 1500) == 1500
    assert confirm(SIZES, SIZES[5], lambda _: False) is None


def test_trials_never_reuse_a_seed_and_ignore_the_order_of_sizes():
    one, other = Trials(lambda _, seed: seed), Trials(lambda _, seed: seed)
    seeds = one.fresh(10, 3) + one.fresh(10, 2) + one.fresh(20, 5)
    assert len(set(seeds)) == 10
    assert other.at_least(20, 5) == other.at_least(20, 2) == seeds[5:]
    assert other.at_least(10, 5) == seeds[:5]


def test_intervals_agree_with_scipy():
    scores = [0.96, 0.97, 0.99, 0.95, 0.98]
    student = stats.ttest_1samp(scores, 0).confidence_interval(0.99)
    assert mean_interval(scores, 0.99) == pytest.approx(student)
    wilson = stats.binomtest(57, 60).proportion_ci(0.9, method="wilson")
    assert rows_interval(*marked(57 / 60, 60), 0.9) == pytest.approx(wilson)
    least = rows_to_show(0.95, 0.95)
    assert rows_interval(1, 0, least - 1, 0.95).low < 0.95 <= rows_interval(1, 0, least, 0.95).low


def test_more_runs_on_the_same_rows_show_no_more():
    perfect = [marked(1.0, 30)] * 500
    assert not RunScores(perfect, trained=0.5, tested=0.5).shows(0.95, Goal())
    assert RunScores(perfect, trained=0, tested=0).shows(0.95, Goal())


def test_the_variance_of_r2_is_that_of_repeated_tests():
    rng, measures = np.random.default_rng(0), [Measure("y", "r2", 0.9, 0)]
    truths = rng.normal(size=(500, 400))
    marks = [mark(measures, [y], [y + rng.normal(0, 0.4, 400)])[0] for y in truths]
    scores, variances, _ = np.transpose(marks)
    assert variances.mean() / 400 == pytest.approx(scores.var(), rel=0.2)


def test_a_size_that_passed_by_luck_gives_way():
    luck = iter([1.0] * 4)
    lucky = study_of(lambda *_: 1.0, Goal()).ladder[3]
    study = study_of(lambda n, _: next(luck, 0.9) if n == lucky else 0.9 + 0.09 * (n > 99), Goal())
    assert study.enough() > 99
    assert len(study.trials.outcomes[lucky]) > 4


def test_the_mean_criterion_holds_for_a_learner_that_is_exact_or_far_off():
    sizes = np.array([study_of(exact_or_far_off, Goal(), seed).enough() for seed in range(100)])
    assert np.mean(1 - 0.5 * np.exp(-sizes / 100) >= 0.95) >= 0.93


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_single_runs_reach_the_goal_as_often_as_claimed(confidence):
    goal = Goal(confidence=confidence, criterion="single")
    sizes = np.array([study_of(exact_or_far_off, goal, seed).enough() for seed in range(40)])
    assert np.mean(1 - np.exp(-sizes / 100)) >= confidence


def foreseen(error, score):
    sizes = (50, 100, 200, 400, 800)
    curve = {size: RunScores([marked(1 - error(size))] * 4, 0, 0) for size in sizes}
    return forecast(curve, score, Goal(), seed=0)


@pytest.mark.parametrize(
    "error",
    [lambda n: 2 / n**0.5, lambda n: 0.05 + 2 / n**0.5, lambda n: 0.4 * np.exp(-n / 800)],
    ids=["power", "floor", "cliff"],
)
def test_a_forecast_holds_a_planted_size(error):
    least, _, most = foreseen(error, 1 - error(3200)).sizes
    assert 800 < least <= 3200 <= most


def test_a_flat_curve_has_no_chance():
    ahead = foreseen(lambda n: 0.2 + 2 / n, 0.95)
    assert ahead.chance < 0.05
    assert ahead.ceiling.low < 0.805 < ahead.ceiling.high < 0.95


def test_a_curve_that_has_hardly_begun_is_not_said_to_level_off():
    def at_chance(size, rng):
        return 0.53 + rng.normal(0, 0.1)

    statuses = {answer(study_of(at_chance, Goal(), seed), seed).status for seed in range(10)}
    assert statuses == {"not learning", "too little data"}
