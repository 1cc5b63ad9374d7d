import pytest
import torch
from helpers import graph_of
from sklearn.metrics import f1_score

from graph_reg import metrics


@pytest.mark.parametrize("seed", range(4))
def test_macro_f1_equals_scikit_learn_s_with_absent_classes(seed):
    torch.manual_seed(seed)
    predictions, classes = torch.randint(3, (30,)), torch.randint(1, 5, (30,))
    ours = metrics.macro_f1(metrics.confusion_matrix(predictions, classes, 7))
    assert float(ours) == pytest.approx(f1_score(classes, predictions, average="macro"))


def test_balanced_accuracy_is_the_mean_recall_of_the_classes_that_occur():
    predictions, classes = torch.tensor([0, 0, 0, 1, 2]), torch.tensor([0, 0, 0, 0, 2])
    assert metrics.balanced_accuracy(metrics.confusion_matrix(predictions, classes, 4)) == 0.875


def test_consistency_and_diversity_by_hand_over_two_updates():
    augmented = torch.tensor([[0.9, 0.1], [0.4, 0.6], [0.3, 0.7]])
    original, classes = torch.full((3, 2), 0.5), torch.tensor([0, 0, 1])
    consistency, diversity = metrics.Consistency(), metrics.Diversity()
    for part in (slice(1), slice(1, 3)):
        consistency.update(augmented[part], classes[part])
        diversity.update(augmented[part], original[part])
    assert float(consistency.compute()) == pytest.approx(2 / 3)
    assert float(diversity.compute()) == pytest.approx(2 * (0.16 + 0.01 + 0.04))


def test_homophily_counts_labelled_neighbours_only():
    graph = graph_of([(0, 1), (0, 2), (0, 3)], 5, both_ways=True)
    ratios = metrics.node_homophily(graph, torch.tensor([0, 0, 1, -1, 1]))
    assert ratios.nan_to_num(-1).tolist() == [0.5, 1, 0, -1, -1]
