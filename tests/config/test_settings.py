import pytest

from shiyi import ShiyiError
from shiyi.config.settings import resolve_config


@pytest.fixture
def resolve(tmp_path):
    def run(text="", **flags):
        (tmp_path / "settings.toml").write_text(text, encoding="utf-8-sig")
        return resolve_config(tmp_path / "settings.toml", **flags)

    return run


def test_flags_beat_the_file_which_beats_the_parts_which_beat_the_preset(resolve):
    config = resolve(
        'epochs = 3\nseed = 7\nencoder = "lebert"\n[model]\ndropout = 0.25', epochs=9, seed=None
    )
    assert (config.epochs, config.seed, config.model.dropout) == (9, 7, 0.25)
    assert (resolve().model.tuned_layers, config.model.tuned_layers) == (0, "all")


def test_the_vpn_preset_has_the_papers_settings(resolve):
    config = resolve(preset="vpn")
    training = config.training
    assert (config.head, config.model.tuned_layers, config.model.scheme) == (
        "label-words",
        "all",
        "BIO",
    )
    assert (config.label_words.k, config.label_words.threshold) == (5, 4)
    assert training.base_learning_rate == training.learning_rate == 5e-5
    assert training.head_learning_rate is None
    assert (training.crf_learning_rate, training.batch_size, training.warmup) == (1e-3, 8, 0.1)


def test_angle_is_the_default_head_under_pu_and_no_more(resolve):
    assert resolve(missing="pu").head == "angle"
    assert resolve('missing = "pu"', missing="none").head == "linear"
    assert resolve(missing="pu", head="linear").head == "linear"
    assert resolve(missing="pu", preset="vpn").head == "label-words"


def test_a_lexicon_named_in_the_file_is_found_beside_it(resolve, tmp_path):
    assert resolve('lexicon = "words.txt"', encoder="flat").lexicon == str(tmp_path / "words.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "unknown setting epoch; did you mean epochs"),
        ("dropout = 0.1", "did you mean model.dropout"),
        ("[model]\ndropuot = 0.1", "did you mean model.dropout"),
        ("[model]\ndropout = 1.5", "model.dropout is 1.5, but must be less than 1"),
        ("[model]\nlayers = true", "model.layers is True, but must be a valid integer or 'all'"),
        ('preset = "quick"', "'fast', 'accurate' or 'vpn'"),
        ("model = 3", "model is 3"),
        ('[types.rename]\nPER.NAM = "PER"', "needs quotes"),
        ("seed = 1\nepochs = ", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_setting(resolve, text, message):
    with pytest.raises(ShiyiError, match=f"settings.toml.*{message}"):
        resolve(text)


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        ("", {"encoder": "bilstm", "head": "label-words"}, "masked-LM head"),
        ("", {"encoder": "flat", "preset": "vpn"}, "masked-LM head"),
        ("model.width = 64", {"head": "label-words"}, "set model.width = 0"),
        ("model.width = 0", {"encoder": "flat"}, "width above 0"),
        ("model.crf = false", {}, "needs the CRF"),
        ("", {"lexicon": "words.txt"}, "reads no lexicon"),
    ],
)
def test_a_meaningless_pair_is_refused_with_the_reason(resolve, text, flags, reason):
    with pytest.raises(ShiyiError, match=reason):
        resolve(text, **flags)
