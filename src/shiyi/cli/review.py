from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from shiyi.api import auditing
from shiyi.api.review import apply_decisions
from shiyi.cli.options import (
    FitFlags,
    LabelledFiles,
    Output,
    Overwrite,
    ReadFlags,
    Resume,
    To,
    tell_written,
)
from shiyi.config.reading import ReadSettings
from shiyi.core.errors import counted
from shiyi.io.terminal import command_line, tell
from shiyi.review.files import COMBINED, PAGE


def merge(
    output: Output, files: LabelledFiles = None, to: To = None, **flags: Unpack[FitFlags]
) -> None:
    """Combine the labels of several files or annotators, and report each one's errors."""
    documents = auditing.merge(files, output=output, to=to, **flags)
    tell_written(len(documents), output)
    if output != "-":
        tell(f"To train, run: {command_line('shiyi', 'train', output, '-o', 'model')}")


def audit(
    output: Annotated[
        str, Option("-o", "--output", metavar="DIR", help="The folder for the findings.")
    ],
    files: LabelledFiles = None,
    resume: Resume = False,
    **flags: Unpack[FitFlags],
) -> None:
    """Find missing and wrong labels, and write a web page for reviewing them."""
    found = auditing.audit(files, output=output, resume=resume, **flags)
    on = f" on {Path(output, COMBINED)}" if "documents" in found else ""
    tell("")
    tell(f"Open {Path(output, PAGE)} to review the findings, and then run `shiyi apply`{on}.")


def apply(
    file: Annotated[str, Argument(metavar="FILE", help="The data that was audited.")],
    decisions: Annotated[
        str, Argument(metavar="DECISIONS", help="The file that review.html saved.")
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="OUT", help="The corrected data, in FILE's format.")
    ],
    to: To = None,
    overwrite: Overwrite = False,
    **flags: Unpack[ReadFlags],
) -> None:
    """Write a copy of audited data, corrected by the review decisions saved from review.html."""
    reading = ReadSettings.given(**flags)
    revision = apply_decisions(file, decisions, output, reading, to=to, overwrite=overwrite)
    removed = f", removed {revision.removed:,}" if revision.removed else ""
    tell(
        f"Added {counted(revision.added, 'entity', 'entities')}, changed {revision.changed:,}"
        f"{removed} and recorded {counted(revision.rejected, 'suggestion')} that you rejected."
    )
    tell_written(len(revision.documents), output)
