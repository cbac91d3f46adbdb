from typing import Annotated, Unpack

from typer import Argument, Option

from shiyi.api import annotation, picking
from shiyi.cli.options import (
    BaseName,
    Config,
    Device,
    Host,
    Nested,
    Output,
    Overwrite,
    Port,
    ReadFlags,
    Seed,
    TextFlags,
    To,
    tell_written,
)


class PickFlags(TextFlags):
    seed: Annotated[int | None, Option(metavar="N", help="Seed for sampling texts. Default: 0.")]
    device: Device
    to: To
    overwrite: Overwrite


class AnnotateFlags(ReadFlags):
    nested: Nested
    base: BaseName
    config: Config
    seed: Seed
    device: Device


def pick(
    file: Annotated[
        str, Argument(metavar="TEXT_FILE", help="Texts in any format. Labels are unused.")
    ],
    output: Output,
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="Pick texts that MODEL is unsure of.")
    ] = None,
    n: Annotated[
        int, Option("-n", min=1, metavar="N", help="How many texts to pick.")
    ] = picking.USUAL_COUNT,
    exclude: Annotated[
        list[str] | None, Option(metavar="FILE", help="Skip the texts in this file. Repeatable.")
    ] = None,
    **flags: Unpack[PickFlags],
) -> None:
    """Choose the texts most worth labelling, without near-duplicates."""
    documents = picking.pick(file, output=output, model=model, n=n, exclude=exclude or [], **flags)
    tell_written(len(documents), output)


def annotate(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Raw texts, or labels to start from.")
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="FOLDER", help="Stores the labels. Reuse to resume.")
    ],
    types: Annotated[
        str | None,
        Option("--types", metavar="TYPES", help="Comma-separated type names, or a types file."),
    ] = None,
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="A trained model to start from.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8001,
    **flags: Unpack[AnnotateFlags],
) -> None:
    """Label texts in the browser, while a model learns from them.

    To listen on a --host other than localhost, set SHIYI_TOKEN. The page asks for that token.
    """
    annotation.annotate(files, output, types=types, model=model, host=host, port=port, **flags)
