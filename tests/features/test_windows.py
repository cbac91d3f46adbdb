import pytest

from shiyi.features.featurizer import Featurizer
from shiyi.features.tokenizer import Tokenizer
from shiyi.features.windows import plan_windows
from tests.helpers import tiny_tokenizer


@pytest.mark.parametrize("size", [14, 16, 62])
def test_cores_hold_each_token_once_with_context_around_them(size):
    for length in range(5 * size):
        plan = list(plan_windows(length, size))
        assert [token for _, core in plan for token in range(length)[core]] == list(range(length))
        for window, core in plan:
            assert window.stop - window.start == min(size, length)
            assert window.start <= max(core.start - size // 8, 0)
            assert window.stop >= min(core.stop + size // 8, length)


@pytest.mark.parametrize("split", [False, True])
def test_each_unit_points_at_its_own_token_in_its_window(split):
    tokenizer = Tokenizer.suited_to(tiny_tokenizer().backend_tokenizer, split_tokens=split)
    encoded = Featurizer(tokenizer, 16)("㈱青禾 iPhone15，2024年" * 20)
    found = [
        token
        for window in encoded.windows
        for token in window.inputs["token_ids"][window.inputs["unit_tokens"][window.core]]
    ]
    assert found == encoded.units.token_ids[encoded.units.tokens].tolist()
    assert max(map(len, encoded.windows)) == 16
