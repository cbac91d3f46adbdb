import json
import shutil

import numpy as np
import pytest

import shiyi
from shiyi import Document, Span
from shiyi.core.tags import TagSet
from shiyi.runtime.decoder import Transitions
from shiyi.training.calibration import choose_bonus, choose_cutoff, dev_tally
from shiyi.training.initializers import Network
from tests.helpers import sentences, unseen


def dev_and_found(*groups):
    """Each group is (how many texts, whether labelled, the prediction's score or None)."""
    texts = [(labelled, score) for count, labelled, score in groups for _ in range(count)]
    dev = [Document("甲", [Span(0, 1, "X")] * labelled) for labelled, _ in texts]
    return dev, [[Span(0, 1, "X", score=score)] if score else [] for _, score in texts]


@pytest.mark.parametrize(("rate", "expected"), [(1, 0.4), (0.5, 0.2)])
def test_the_cutoff_is_half_of_the_recall_times_the_rate(rate, expected):
    dev, found = dev_and_found((78, True, 0.9), (2, True, 0.1), (18, False, 0.1), (20, True, None))
    assert choose_cutoff(dev, found, rate) == expected


def test_a_network_that_is_right_but_unsure_gets_no_cutoff():
    assert choose_cutoff(*dev_and_found((40, True, 0.9), (40, True, 0.3), (20, True, None)), 1) == 0


def test_a_saved_model_leaves_out_just_what_scores_under_its_cutoff(model_folder, tmp_path):
    def scores(cutoff):
        folder = shutil.copytree(model_folder, tmp_path / str(cutoff))
        manifest["steps"]["tagger"]["cutoff"] = cutoff
        (folder / "shiyi.json").write_text(json.dumps(manifest))
        return sorted(s.score for d in shiyi.predict(folder, unseen(20)) for s in d.entities)

    manifest = json.loads((model_folder / "shiyi.json").read_text(encoding="utf-8"))
    every = scores(0)
    # Between two scores, since those that are reported have been rounded.
    cutoff = sum(sorted(set(every))[-10:-8]) / 2
    assert scores(cutoff) == [score for score in every if score > cutoff] != every


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["true", "false"])
def test_training_with_a_dev_set_stores_a_cutoff_unless_told_not_to(learn, tmp_path, setting):
    settings = f"training.tune_decoder = {setting}"
    learn(sentences(100), dev=unseen(30), output=tmp_path / "m", epochs=8, settings=settings)
    cutoff = shiyi.load(tmp_path / "m").pipeline.tagger.cutoff
    assert 0.3 < cutoff <= 0.5 if setting == "true" else cutoff == 0


@pytest.mark.parametrize(("shyness", "bonus"), [(-0.5, 0), (2.5, 3)])
def test_a_shy_network_gets_the_least_bonus_that_finds_its_entities(shyness, bonus):
    """Only a fifth of the entities have a dev label, and the other type has none."""
    dev = [Document("甲", [Span(0, 1, "X")] * (n < 20)) for n in range(300)]
    scores = [np.array([[0, -shyness - 3 * (n >= 100), 0, -9, 0]]) for n in range(300)]
    network = Network(None, TagSet(("X", "Y")), Transitions.neutral(5))

    def tally(candidate):
        found = candidate.decoder.decode(scores)
        return dev_tally(dev, [[Span(s.start, s.end, s.label) for s in spans] for spans in found])

    chosen = choose_bonus(network, {"X"}, tally)
    assert chosen.transitions.bonus.tolist() == [0, bonus, 0, 0, 0]
