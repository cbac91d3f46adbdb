"""Programs that follow the released docs keep working: the interface may only grow.

fixtures/released-interface.json is what `interface()` returned at commit 652df63, for the names
that its docs show. Change it only together with an upgrade step in CHANGELOG.md.

Every command, config, route and function is a signature: a mapping from each parameter's name to
its kind, which ends in "!" if it is required.
"""

import inspect
import json
from operator import attrgetter
from pathlib import Path
from typing import get_args

import pytest
import typer
from fastapi.testclient import TestClient

import shiyi
from shiyi.cli import app
from shiyi.config.settings import Config, resolve_config
from shiyi.serving.app import create_app

FIXTURES = Path(__file__).parent / "fixtures"


def commands():
    root = typer.main.get_command(app)
    named = {f"shiyi {name}": command for name, command in root.commands.items()}
    for name, command in {"shiyi": root, **named}.items():
        signature = {}
        for parameter in command.params:
            mark = "!" * parameter.required
            if parameter.param_type_name == "argument":
                kind = "positional" if parameter.nargs == 1 else "variadic positional"
                signature[parameter.name] = kind + mark
                continue
            kind = "switch" if parameter.is_flag else "values" if parameter.multiple else "value"
            for flag in *parameter.opts, *parameter.secondary_opts:
                signature[flag] = kind + mark
        yield name, signature


def config():
    values = resolve_config().model_dump(mode="json")
    yield "config", dict.fromkeys(values, "key")
    for key in "preset", "missing", "encoder", "head":
        yield (
            f"config {key}",
            dict.fromkeys(get_args(Config.model_fields[key].annotation), "choice"),
        )
    for table, keys in values.items():
        if isinstance(keys, dict):
            yield f"config [{table}]", dict.fromkeys(keys, "key")


def routes():
    model = shiyi.load(FIXTURES / "models/v1/onnx")
    client = TestClient(create_app(model, token=None, max_characters=10, max_queue=10))
    yield from ((f"GET {page}", {}) for page in ("/", "/docs") if client.get(page).is_success)
    openapi = client.get("/openapi.json").json()
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            body = {}
            if request := operation.get("requestBody"):
                name = request["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
                body = openapi["components"]["schemas"][name]
            required = body.get("required", [])
            fields = {
                name: "field" + "!" * (name in required) for name in body.get("properties", ())
            }
            yield f"{method.upper()} {path}", fields


def parameters(function):
    return {
        p.name: p.kind.description + "!" * (p.default is p.empty and "VAR" not in p.kind.name)
        for p in inspect.signature(function).parameters.values()
    }


def python():
    for name in shiyi.__all__:
        value = getattr(shiyi, name)
        # Users catch the error, and get a Recognizer from `train` or `load`.
        is_called = callable(value) and name not in {"Recognizer", "ShiyiError"}
        yield f"shiyi.{name}", parameters(value) if is_called else {}
    for name in (
        "Recognizer.__call__",
        "Recognizer.predict",
        "Recognizer.labels",
        "Document.to_dict",
    ):
        member = attrgetter(name)(shiyi)
        yield f"shiyi.{name}", parameters(member) if callable(member) else {}


def interface():
    return {name: each for part in (commands, config, routes, python) for name, each in part()}


def as_typed(signature):
    """Nobody types the name of a command's argument, or of `*arguments`: only its place counts."""
    nameless = [n for n, kind in signature.items() if kind.rstrip("!").endswith("positional")]
    return {
        f"positional {nameless.index(name) + 1}" if name in nameless else name: kind
        for name, kind in signature.items()
    }


def accepting(kind):
    """Return the kinds of parameter that accept whatever one of this kind did."""
    return kind, f"variadic {kind}", f"{kind}s"


def breaks(old, new):
    """Yield each way in which a call that fits the signature `old` would not fit `new`."""
    old, new = map(as_typed, (old, new))
    for name, kind in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif new[name].rstrip("!") not in accepting(kind.rstrip("!")):
            yield f"{name} is now {new[name]}"
    for name, kind in new.items():
        if kind.endswith("!") and not old.get(name, "").endswith("!"):
            yield f"{name} is now required"
    before, after = ([name for name in each if "positional" in each[name]] for each in (old, new))
    if after[: len(before)] != before:
        yield f"the order is now {', '.join(after)}"


def test_the_released_interface_is_still_there():
    released, present = json.loads((FIXTURES / "released-interface.json").read_bytes()), interface()
    assert released.keys() - present.keys() == set()
    assert [
        f"{name}: {b}" for name in released for b in breaks(released[name], present[name])
    ] == []


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda a, b=0, added=0, *, more=0, c=0: 0, []),
        (lambda a=0, b=0, *, c=0: 0, []),
        (lambda a, b=0: 0, ["c is gone"]),
        (lambda a, b=0, *, renamed=0: 0, ["c is gone"]),
        (lambda a, b, *, c=0, added: 0, ["b is now required", "added is now required"]),
        (lambda a, added=0, b=0, *, c=0: 0, ["the order is now a, added, b"]),
        (lambda a, *, b=0, c=0: 0, ["b is now keyword-only", "the order is now a"]),
    ],
)
def test_an_addition_is_told_from_a_break(changed, expected):
    assert list(breaks(parameters(lambda a, b=0, *, c=0: 0), parameters(changed))) == expected
