import inspect
import pydoc

import pytest

import shiyi
from shiyi.config.reading import ReadSettings


def test_shared_keywords_are_listed_with_their_defaults():
    parameters = inspect.signature(shiyi.read).parameters
    assert list(parameters) == ["path", *ReadSettings.model_fields]
    assert parameters["keep_empty"].default is None
    assert "tag_names:" in pydoc.render_doc(shiyi.convert, renderer=pydoc.plaintext)


@pytest.mark.parametrize(
    ("function", "keyword"),
    [(shiyi.read, "encodings"), (shiyi.train, "options"), (shiyi.predict, "keep_empty")],
)
def test_an_unknown_keyword_is_a_type_error(function, keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        function("absent", **{keyword: None})


def test_each_reading_option_has_its_released_flag(command):
    _, shown, _ = command("convert", "--help")
    flags = (
        "--from --encoding --offsets --tag-names --text-column --split --drop-empty --annotators"
    )
    assert set(flags.split()) <= set(shown.split())
    assert "--drop-empty" not in command("predict", "--help")[1]
