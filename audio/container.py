"""Opening a file or a stream with PyAV. A camera's capture process uses this, so it imports no NumPy."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import av


def open_container(url: str, options: dict[str, str], **settings: Any) -> "av.container.InputContainer":
    """`av.open` for reading. A demuxer takes the options that it knows, and tags may be in any encoding."""
    import av

    if int(av.__version__.partition(".")[0]) < 19:  # Python 3.11's newest, which raises on a tag that is not UTF-8
        settings["metadata_errors"] = "ignore"
    return av.open(url, "r", options=options, **settings)
