"""Integer products, against PyTorch's own in floating point."""

import pytest
import torch
from torch import nn

import shiyi
from shiyi.nn.integers import multiply_in_integers
from tests.helpers import save_tiny_base, sentences, unseen


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("tokens", [1, 7])
@torch.no_grad()
def test_each_token_is_rounded_on_its_own_scale(bias, tokens):
    torch.manual_seed(0)
    layer, states = nn.Linear(256, 40, bias), torch.randn(3, tokens, 256)
    layer.weight[0] = 0
    states *= torch.tensor([1, 1000, 0])[:, None, None]
    exact = layer(states)
    multiply_in_integers(layer)
    errors = (layer(states) - exact).norm(dim=2) / exact.norm(dim=2).clamp(min=1e-9)
    assert errors[:2].min() > 0
    assert errors.max() < 0.02
    assert torch.equal(layer(states[:1]), layer(states)[:1])


@pytest.mark.slow
def test_a_model_learns_from_rounded_features_and_keeps_exact_layers(learn, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIYI_CACHE", str(tmp_path / "cache"))
    wide = save_tiny_base(tmp_path / "wide", hidden_size=256)
    model = learn(sentences(200), base=wide, epochs=10, output=tmp_path / "model")
    assert ["int8" in file.name for file in (tmp_path / "cache").glob("*.sqlite")] == [True]
    stored = shiyi.load(tmp_path / "model")
    assert shiyi.evaluate(stored, unseen(40))["f1"] > 0.9
    scores = ([s.score for d in m.predict(unseen(40)) for s in d.entities] for m in (model, stored))
    assert next(scores) == next(scores)

    learn(sentences(20), base=wide, epochs=1, settings="training.int8_features = false")
    files = (tmp_path / "cache").glob("*.sqlite")
    assert sorted("int8" in file.name for file in files) == [False, True]
