"""The options for reading data.

Each is declared once, as a key of `TextOptions` or `ReadOptions`. The Python keyword, the flag
and the key of the config's `[read]` table are all made from that declaration.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypedDict, Unpack, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, create_model

from shiyi.core.errors import ShiyiError

OffsetRule = Literal["code-points", "inclusive", "utf-16", "graphemes", "crlf-as-one"]


@dataclass(frozen=True, repr=False)
class ReadOption:
    """What a reading option needs besides its name and the type of its keyword.

    Attributes:
        help: Its description in `--help`.
        metavar: What `--help` calls its value.
        flag: Its flag, if that is not made from its name.
        flag_type: The type that the command line parses.
        setting_type: The type that `ReadSettings` checks the value against and converts it to.
    """

    help: str
    metavar: str | None = None
    flag: str | None = None
    flag_type: Any = str
    setting_type: Any = str
    default: object = None

    def __repr__(self) -> str:
        return repr(self.help)  # `help()` shows this beside the keyword.


def _split_at_commas(names: object) -> object:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _distinct_names(names: object) -> object:
    if isinstance(names, str):
        return [names] if names else []
    if isinstance(names, Sequence):
        return list(dict.fromkeys(map(str, names)))
    return names


class TextOptions(TypedDict, total=False):
    """The keywords of every function that reads data. None means that one was not given."""

    format: Annotated[
        str | None, ReadOption("The input's format. Detected by default.", "FORMAT", flag="--from")
    ]
    encoding: Annotated[
        str | None, ReadOption("The input's text encoding. Detected by default.", "NAME")
    ]
    offsets: Annotated[
        str | None,
        ReadOption(
            "What the input's offsets count, if not what its format usually does: "
            "code-points, inclusive, utf-16, graphemes or crlf-as-one.",
            "RULE",
            setting_type=OffsetRule,
        ),
    ]
    tag_names: Annotated[
        Sequence[str] | None,
        ReadOption(
            "The names of integer tags, in order.",
            "O,B-PER,...",
            setting_type=Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)],
        ),
    ]
    text_column: Annotated[
        str | Sequence[str] | None,
        ReadOption(
            "The column or key that holds the text, if no header says. Repeat it to read several.",
            "NAME",
            flag_type=list[str],
            setting_type=Annotated[tuple[str, ...], BeforeValidator(_distinct_names)],
        ),
    ]
    split: Annotated[
        str | None,
        ReadOption(
            "What one document is. Default: a line, a paragraph, a row or a record.",
            "lines|sentences|none",
            setting_type=Literal["lines", "sentences", "none"],
        ),
    ]


class ReadOptions(TextOptions, total=False):
    """The keywords of every function that also uses the data's labels."""

    keep_empty: Annotated[
        bool | None,
        ReadOption(
            "Whether to keep records without entities. Kept by default.",
            flag="--keep-empty/--drop-empty",
            flag_type=bool,
            setting_type=bool,
            default=True,
        ),
    ]
    annotators: Annotated[
        str | None,
        ReadOption(
            "Read every annotator's labels in a Label Studio or doccano export, each as a "
            "document.",
            "all",
            setting_type=Literal["all"],
        ),
    ]


READ_OPTIONS: dict[str, ReadOption] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(ReadOptions, include_extras=True).items()
}


def flag_of(name: str) -> str:
    """Return the command-line flag of a reading option."""
    flag = READ_OPTIONS[name].flag if name in READ_OPTIONS else None
    return flag or f"--{name.replace('_', '-')}"


if TYPE_CHECKING:  # A type checker cannot see fields that are made at run time.

    class _Fields(BaseModel):
        def __getattr__(self, name: str) -> Any: ...

else:
    _Fields = create_model(
        "_Fields",
        **{
            name: (
                option.setting_type | None if option.default is None else option.setting_type,
                option.default,
            )
            for name, option in READ_OPTIONS.items()
        },
    )


class ReadSettings(_Fields):
    """The checked values of `ReadOptions`, and the config's `[read]` table. None means "detect"."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[ReadOptions]) -> None: ...

    @classmethod
    def given(cls, **flags: object) -> Self:
        """Build settings from flags, where None means that the flag was not given."""
        return cls().overridden(**flags)

    def overridden(self, **flags: object) -> Self:
        """Return these settings with each flag that is not None put in its place."""
        values = self.model_dump(exclude_unset=True)
        values |= {name: value for name, value in flags.items() if value is not None}
        try:
            return self.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            flag = flag_of(str(fault["loc"][0]))
            advice = fault["msg"].replace("Input should", "it should")
            raise ShiyiError(f"{flag} cannot be {fault['input']!r}; {advice}") from None
