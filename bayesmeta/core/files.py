"""Writing files so that an interruption never leaves half of one."""

import os
import tempfile
import uuid
from pathlib import Path

from bayesmeta.core.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write the whole file, with any missing folders, or leave what was there."""
    path = Path(path)
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    return path


def require_folder(folder: Path) -> Path:
    """Make a folder for results now, so that long work is not lost for want of one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from error
    return folder


def cache_folder() -> Path:
    """Where work that is costly to repeat is kept. Anything in it may be deleted."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("BAYESMETA_CACHE") or Path(home) / "bayesmeta")
