"""The commands for labelling by hand."""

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


def pick(
    file: Annotated[
        str, Argument(metavar="TEXT_FILE", help="Texts in any format. Labels are unused.")
    ],
    output: Output,
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="Pick texts that this model is unsure of."),
    ] = None,
    n: Annotated[
        int, Option("-n", min=1, metavar="N", help="How many texts to pick.")
    ] = picking.USUAL_COUNT,
    exclude: Annotated[
        list[str] | None, Option(metavar="FILE", help="Skip the texts in this file. Repeatable.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The seed for sampling a large file. Default: 0.")
    ] = None,
    device: Device = None,
    to: To = None,
    overwrite: Overwrite = False,
    **flags: Unpack[TextFlags],
) -> None:
    """Choose the texts most worth labelling, without near-duplicates."""
    documents = picking.pick(
        file,
        output=output,
        model=model,
        n=n,
        exclude=exclude or [],
        seed=seed,
        device=device,
        to=to,
        overwrite=overwrite,
        **flags,
    )
    tell_written(len(documents), output)


def annotate(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Raw texts, or labels to start from.")
    ],
    output: Annotated[
        str,
        Option("-o", "--output", metavar="FOLDER", help="Stores the labels. Reuse it to continue."),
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
    nested: Nested = False,
    base: BaseName = None,
    config: Config = None,
    seed: Seed = None,
    device: Device = None,
    **flags: Unpack[ReadFlags],
) -> None:
    """Label texts in the browser, while a model learns from them.

    To listen on a --host other than localhost, set SHIYI_TOKEN. The page asks for that token.
    """
    annotation.annotate(
        files,
        output,
        types=types,
        model=model,
        host=host,
        port=port,
        nested=nested,
        base=base,
        config=config,
        seed=seed,
        device=device,
        **flags,
    )
