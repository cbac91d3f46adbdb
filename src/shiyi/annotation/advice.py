"""The advice that `shiyi annotate` prints when it stops."""

from collections.abc import Mapping

from shiyi.annotation.folder import SOURCES, Folder
from shiyi.annotation.refits import refit_path
from shiyi.core.errors import counted
from shiyi.io.terminal import command_line, tell


def print_next_steps(folder: Folder, flags: Mapping[str, object]) -> None:
    checked = counted(len(folder.checked), "checked text")
    tell(f"{folder.path} holds {checked} for training and {len(folder.test):,} for testing.")
    if waiting := len(folder.documents.keys() & folder.state.again):
        tell(
            f"{counted(waiting, 'text')} must be checked again, because entity types were added. "
            "Until you label the new types in them, training learns only the old types from them."
        )
    if (refit := refit_path(folder.path)).exists():
        tell(f"The model trained while you labelled is in {refit}.")
    if folder.checked:
        command: list[object] = [folder.path / SOURCES] if (folder.path / SOURCES).exists() else []
        command += ["--complete", folder.file("checked")]
        if folder.state.nested:
            command.append("--nested")
        command += [word for flag, value in flags.items() if value for word in (flag, value)]
        tell(f"For the best model, run: shiyi train {command_line(*command)} -o MODEL")
