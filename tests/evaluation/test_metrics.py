import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as sk

from herdlens.evaluation import metrics
from herdlens.evaluation.comparison import holm, mcnemar
from herdlens.evaluation.intervals import bootstrap, rate
from herdlens.evaluation.prediction_arrays import ClassScores
from herdlens.evaluation.scores import classification


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def test_paper_a_confusion_matrix():
    # 388 LSD photos found and 10 missed; 401 healthy ones cleared and 1 false alarm.
    truth = np.repeat([0, 0, 1, 1], [388, 10, 401, 1])
    predicted = np.repeat([0, 1, 1, 0], [388, 10, 401, 1])
    found = classification(
        ClassScores(("lsd", "healthy"), truth, np.eye(2)[predicted]), np.arange(800)
    )
    assert found.confusion == [[388, 10, 0], [1, 401, 0]]
    expected = (398 * 389 + 402 * 411) / 800**2
    worked_out = {
        "accuracy": 789 / 800,
        "precision": 388 / 389,
        "recall": 388 / 398,
        "specificity": 401 / 402,
        "f1": 776 / 787,
        "balanced_accuracy": (388 / 398 + 401 / 402) / 2,
        "auc": (388 / 398 + 401 / 402) / 2,
        "g_mean": (388 / 398 * 401 / 402) ** 0.5,
        "kappa": (789 / 800 - expected) / (1 - expected),
        "mcc": (388 * 401 - 10 * 1) / (389 * 398 * 402 * 411) ** 0.5,
        "calibration_error": 11 / 800,
    }
    assert values(found.each["lsd"]) == pytest.approx(worked_out, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_against_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    present = [0, 1, 2, 3][: 3 + seed % 2]  # The model may have a class that no photo has.
    truth = rng.choice(present, 150)
    probabilities = (rng.dirichlet(np.ones(4), 150) * 0.75 + 0.25 * np.eye(4)[truth]).round(2)
    probabilities[:seed] = 0  # Unreadable photos.
    scored = ClassScores(tuple("abcd"), truth, probabilities)
    found, predicted = classification(scored, np.arange(150)), scored.predicted
    macro = sk.precision_recall_fscore_support(truth, predicted, labels=present, average="macro")
    specificity = np.mean([sk.recall_score(truth != c, predicted != c) for c in present])
    expected = {
        "accuracy": sk.accuracy_score(truth, predicted),
        **dict(zip(("precision", "recall", "f1"), macro[:3], strict=True)),
        "specificity": specificity,
        "g_mean": (macro[1] * specificity) ** 0.5,
        "auc": np.mean([sk.roc_auc_score(truth == c, probabilities[:, c]) for c in present]),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
        "kappa": sk.cohen_kappa_score(truth, predicted),
        "mcc": sk.matthews_corrcoef(truth, predicted),
    }
    assert {n: found.overall[n].value for n in expected} == pytest.approx(expected, abs=1e-4)
    assert all(e.low < e.value < e.high for n, e in found.overall.items() if n in expected)
    each = values(found.each["b"])
    assert each["mcc"] == pytest.approx(sk.matthews_corrcoef(truth == 1, predicted == 1), abs=1e-4)
    assert each["kappa"] == pytest.approx(
        sk.cohen_kappa_score(truth == 1, predicted == 1), abs=1e-4
    )


def test_weighted_auc():
    rng = np.random.default_rng(0)
    positive, ranks, weights = rng.random(99) < 0.3, rng.integers(0, 9, 99), rng.random(99)
    expected = sk.roc_auc_score(positive, ranks, sample_weight=weights)
    assert metrics.auc(positive, ranks, weights) == pytest.approx(expected)


def test_calibration_error_and_predictive_values():
    outcome, probability = np.array([1, 1, 1, 0, 0, 0], bool), np.array([0.95] * 4 + [0.2] * 2)
    assert metrics.calibration_error(outcome, probability, np.ones(6)) == pytest.approx(0.2)
    found = metrics.predictive_values(0.9, 0.02, 0.05, 0.9, prevalence=0.01)
    assert found == pytest.approx((9 / (9 + 19.8), 891 / 891.5))


def test_copies_do_not_narrow_an_interval():
    hit, groups = np.arange(50) < 35, np.arange(50)
    once = rate(hit, np.ones(50, bool), groups)
    copied = rate(hit.repeat(10), np.ones(500, bool), groups.repeat(10))
    mean = bootstrap(lambda w: {"mean": w @ hit.repeat(10) / w.sum()}, groups.repeat(10))["mean"]
    for estimate in (copied, mean):
        assert (estimate.low, estimate.high) == pytest.approx((once.low, once.high), abs=0.03)


def test_no_misses_in_a_few_groups_is_not_certainty():
    found = rate(np.zeros(100, bool), np.ones(100, bool), np.arange(100) // 10)
    assert (found.value, found.low, found.high) == (0, 0, 0.2775)
    assert rate(np.arange(100) < 1, np.ones(100, bool), np.arange(100) // 10).high > 0.15


@pytest.mark.parametrize("farms", [3, 10, 40])
def test_intervals_cover_the_truth_when_farms_differ(farms):
    rng, groups = np.random.default_rng(0), np.arange(farms).repeat(50)
    draws = (rng.random(len(groups)) < rng.beta(1, 4, farms)[groups] for _ in range(200))
    rates = [rate(hit, np.ones(len(hit), bool), groups) for hit in draws]
    assert np.mean([found.low <= 0.2 <= found.high for found in rates]) >= 0.92


@pytest.mark.parametrize(("wins", "losses"), [(12, 3), (0, 6), (5, 5), (40, 61)])
def test_mcnemar_is_the_exact_test_and_ignores_copies(wins, losses):
    first = np.repeat([True, False, True], [wins, losses, 20])
    second = np.repeat([False, True, True], [wins, losses, 20])
    groups = np.arange(len(first))
    expected = pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert mcnemar(first, second, groups) == expected
    assert mcnemar(first.repeat(5), second.repeat(5), groups.repeat(5)) == expected
    assert mcnemar(first, first, groups) == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
