"""Reading a user's text file."""

from pathlib import Path

from herdlens.errors import HerdlensError


def read_text(path: Path, limit: int, refusal: type[HerdlensError]) -> str:
    """A UTF-8 file of at most `limit` bytes. Any other raises `refusal`, with the cause."""
    try:
        if path.stat().st_size > limit:
            raise refusal(f"{path} is larger than the limit of {limit // 10**6} MB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise refusal(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise refusal(
            f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from error
