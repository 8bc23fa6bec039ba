"""The encoding of a file's text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from regsel_desktop.data.reading.options import (
    DOUBTFUL_ENCODING,
    ENCODINGS,
    SHOW_OPTIONS,
    WrongEncoding,
    excerpt,
    info,
    options_refusal,
    warning,
)
from regsel_desktop.messages import Notice

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "cp1252"
# chardet now and then takes Western text for one of these, so they are suggested and never chosen.
_SUGGESTED = ("mac-roman", "cp1250", "cp1251", "cp1253", "cp932", "gb18030")
_CLEAR_LEAD = 3  # times the confidence in Western, from which another is suggested
_SAMPLE_BYTES = 200_000
_CONTROL_CODES = [code for code in range(32) if code not in b"\t\n\r"]
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")


class Encoding(NamedTuple):
    name: str
    is_guessed: bool = False
    suggested: str | None = None  # another one that fits the bytes better

    def notices(self, texts: Iterable[str]) -> list[Notice]:
        """About a guess, with one of these texts to judge it by."""
        if not self.is_guessed:
            return []
        message = "The text is not Unicode and was read with the encoding Windows Western."
        if not self.suggested:
            return [info("encoding", message)]
        if example := next((text for text in texts if not text.isascii()), None):
            message += f" That gives {excerpt(example)}."
        advice = f"If letters look wrong, set the encoding: it may be {ENCODINGS[self.suggested]}."
        return [warning(DOUBTFUL_ENCODING, f"{message} {advice}")]

    @contextmanager
    def decoding(self, file_name: str) -> Iterator[None]:
        """Turn the errors of decoding into refusals."""
        try:
            yield
        except UnicodeError as error:
            message = f"{file_name} is not text in the encoding {self.name}. Set the encoding that it has"
            if self.suggested:
                message += f": it may be {ENCODINGS[self.suggested]}"
            raise WrongEncoding(f"{message}.", remedy=SHOW_OPTIONS) from error


def settle_encoding(given: str | None, file_name: str, content: bytes) -> Encoding:
    """The user's encoding, or else Unicode if the bytes are that, or else Windows Western."""
    if given:
        try:
            "a".encode(given)
        except (LookupError, ValueError) as error:
            raise options_refusal(
                f"There is no encoding called {given}. Try utf-8, cp1252, cp1250 or shift_jis."
            ) from error
        return Encoding(given)
    sample = _sample(content)
    if _is_plain_utf_8(content[:_SAMPLE_BYTES], sample):
        return Encoding("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")
    return _detected(file_name, sample)


def _is_plain_utf_8(top: bytes, sample: bytes) -> bool:
    """Whether it decodes so, and has no control characters at its top. Most files do, and need no detector."""
    try:
        sample.decode()
    except UnicodeDecodeError:
        return False
    return not any(code in top for code in _CONTROL_CODES)


def _detected(file_name: str, sample: bytes) -> Encoding:
    import chardet  # slow to load, with its models

    candidates = (*_UNICODE, _WESTERN, *_SUGGESTED)
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=candidates, compat_names=False)
    best = found[0]
    name = best["encoding"]
    if name is None:
        kind = "an image" if str(best["mime_type"]).startswith("image/") else "binary data"
        raise options_refusal(
            f"{file_name} is not a text file or a workbook: it holds {kind}. If it is text, set its encoding."
        )
    if name in _UNICODE:
        return Encoding("utf-8" if name == "ascii" else name)  # a corrected file may gain an accent
    western = next((each["confidence"] for each in found if each["encoding"] == _WESTERN), 0)
    has_words = any(len(word) > 2 for word in sample.split())  # a sign such as £ tells nothing
    is_clear = has_words and name in _SUGGESTED and best["confidence"] > _CLEAR_LEAD * western
    return Encoding(_WESTERN, is_guessed=True, suggested=name if is_clear else None)


def _sample(content: bytes) -> bytes:
    """What tells most about the encoding: the first words that are not ASCII, which may be in the last row."""
    top = content[:_SAMPLE_BYTES]
    if b"\0" in top:  # UTF-16, or no text at all
        return top
    for start in range(0, len(content), _SAMPLE_BYTES):
        if not content[start : start + _SAMPLE_BYTES].isascii():
            end = content.find(b"\n", start + _SAMPLE_BYTES)  # so that no character is cut in two
            words = dict.fromkeys(_WORD.findall(content, start, end if end > 0 else len(content)))
            return b" ".join(word for word in words if not word.isascii()) + b"\n"
    return top
