"""What goes wrong. The messages are the command's, so where one names `--force`, it is `force=True` here."""

from __future__ import annotations

from collections.abc import Sequence as _Sequence


class Error(Exception):
    """A file cannot be read or changed. The attributes give the place, as far as it is known."""

    file: str | None = None
    """The file, as it was named."""
    member: str | None = None
    """The path through the file's archives."""
    object: int | None = None
    """The number of the object in the file."""
    offset: int | None = None
    """Where the damage lies, from the start of what was being read: the object, the member or the file."""
    details: _Sequence[str] = ()
    """What the message goes on to list, such as the objects to choose among."""


class MalformedError(Error):
    """The file is damaged, or holds no GPU code."""


class UnsupportedError(Error):
    """The operation has no meaning for this format, or a gate found nothing that it could judge."""


class InvalidError(Error, ValueError):
    """A request names something that is not there, or gives a value that does not fit."""


class UnknownKeyError(InvalidError):
    """An edit names a key or a choice that is not known. `create=True` allows it."""


class RefusedError(Error):
    """An edit would contradict the machine code or break the file.

    `force=True` allows it, except where `retarget(code=True)` finds an instruction that the new target lacks.
    """


class LimitError(Error):
    """The file decompresses to more than `max_decompressed`."""


class ConflictError(Error):
    """Something else has changed the file since it was read, so saving would undo that."""


class IncompleteError(Error):
    """The work needs all of its input, and `on_error` has been told of what failed."""


class FileError(Error, OSError):
    """The system could not read or write a file."""

    def __str__(self) -> str:
        return Exception.__str__(self)


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""


class Remark(UserWarning):
    """Something that is no error, but that the result does not show, such as what a gate could not judge."""
