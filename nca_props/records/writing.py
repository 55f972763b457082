"""Writing files so that a kill leaves the old one or the new one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from nca_props.records.errors import InputError


def write_files(files: Mapping[Path, str | bytes]) -> None:
    """Nothing is replaced until everything is on disk, and then each file is replaced whole, in order."""
    drafts = {path: path.with_name(f".{uuid4().hex}.tmp") for path in files}
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Runs that share a folder take turns at it. The system releases the lock of one that is killed."""
    from filelock import FileLock

    try:
        held = FileLock(folder / ".nca-props.lock").acquire()
    except OSError as error:
        raise InputError(f"{folder} cannot be written to: {error.strerror}.") from None
    with held:
        yield


def path_from(folder: Path, path: str | Path) -> str:
    """A path as a file in `folder` stores it, so that both can move together."""
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return Path(path).absolute().as_posix()
