import torch
from torch.distributions import Normal, kl_divergence

from peg_core.shape import Shape
from peg_core.topics import TopicModel


def test_an_empty_text_costs_its_divergence_from_the_prior():
    torch.manual_seed(0)
    model = TopicModel(Shape(words=5, topics=4))
    model.states.data.zero_()
    model.posterior.weight.data.zero_()
    mean, log_variance = model.posterior.bias.chunk(2)
    uniform_variance = (1 - 2 / 4) * 4 + 16 / 4**2
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0.0, uniform_variance**0.5)).sum()
    torch.testing.assert_close(model.loss(torch.zeros(3, 2, dtype=torch.int32)), expected)


def test_texts_with_no_words_in_common_get_different_topics():
    torch.manual_seed(0)
    model = TopicModel(Shape(words=20, topics=2))
    kinds = torch.arange(100) % 2
    bags = torch.randint(1, 11, (100, 12)) + 10 * kinds[:, None]
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(150):
        optimizer.zero_grad()
        model.loss(bags).backward()
        optimizer.step()
    found = model(bags).argmax(1)
    assert torch.equal(found, kinds) or torch.equal(found, 1 - kinds)
    assert model.beta()[found[0], :10].sum() > 0.9
