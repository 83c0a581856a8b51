import pytest
import torch

from peg_core.model import Peg
from peg_core.shape import SHAPES


@pytest.mark.parametrize(
    ("name", "old_posts_matter", "new_posts_matter"),
    [("pegl", True, True), ("peg-s", True, True), ("peg-l", False, True), ("peg-d", False, False)],
)
def test_an_ablation_forgets_what_it_leaves_out(name, old_posts_matter, new_posts_matter):
    torch.manual_seed(0)
    histories = torch.zeros(3, 24, dtype=torch.int64)
    histories[1, 0] = histories[2, -1] = 1
    plain, old, new = Peg(SHAPES[name]).preference(torch.eye(4), histories)
    assert (not torch.allclose(plain, old), not torch.allclose(plain, new)) == (
        old_posts_matter,
        new_posts_matter,
    )
    assert plain[32:].any() == (name in {"pegl", "peg-l"})


@pytest.mark.parametrize(("name", "reconstructs"), [("pegl", True), ("peg-t", False)])
def test_only_a_topic_model_adds_to_the_loss(name, reconstructs):
    sizes = torch.ones(1)
    assert (Peg(SHAPES[name]).loss(sizes, sizes, torch.tensor([[1, 2, 3]]), 0.1) > 0) == reconstructs
