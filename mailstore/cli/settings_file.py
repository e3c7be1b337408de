"""The settings file: TOML, whose keys are the options of `serve`.

Each setting fills in its option's environment variable, unless that is set. So a flag beats the
environment, which beats the file, and the other commands find the same store as the server.
"""

import codecs
import difflib
import math
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args, get_type_hints

from mailstore.cli.options import variable_of
from mailstore.engines.url import is_url
from mailstore.errors import InvalidRequest

_MAX_BYTES = 1 << 20
_SECRETS = ("admin-token", "rspamd-password")  # which have a variable, but no flag
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@dataclass(frozen=True)
class _Setting:
    """The `metavar` of its option says whether text is a list, a size or a path."""

    type: type
    metavar: str

    @property
    def is_list(self) -> bool:
        return self.metavar.endswith(",…")

    @property
    def expected(self) -> str:
        return _EXPECTED[self.type] + (f", as {self.metavar}" if self.type is str else "")

    def spell(self, value: object, directory: Path) -> str | None:
        """As the flag would take it, or None if the value is of the wrong kind."""
        match value:
            case bool():
                return str(value).lower() if self.type is bool else None
            case int() if self.type in (int, float) or self.metavar == "SIZE":
                return str(value)
            case float() if self.type is float and math.isfinite(value):
                return str(value)
            case str() if self.type is str and "\0" not in value:
                is_path = self.metavar in ("FILE", "DIR", "DIR|URL") and value and not is_url(value)
                return str(directory / os.path.expanduser(value)) if is_path else value  # noqa: PTH111
            case list() if self.is_list and all(isinstance(each, str) for each in value):
                return self.spell(",".join(value), directory)
            case dict() if self.is_list and "=" in self.metavar:
                return self.spell([f"{key}={each}" for key, each in value.items()], directory)
        return None


def load(path: str, command: Callable[..., object]) -> None:
    """The file may set the options of `command`. No error quotes a value, which may be a secret."""
    file, settings = Path(path).expanduser(), _settings_of(command)
    texts: dict[str, str] = {}
    for key, value in _read(file).items():
        name = key.replace("_", "-")
        if name not in settings:
            raise InvalidRequest(f"{file}: {_unknown(key, value, list(settings))}")
        if name in texts:
            raise InvalidRequest(f"{file}: {name} is set twice.")
        if (text := settings[name].spell(value, file.absolute().parent)) is None:
            raise InvalidRequest(f"{file}: {key} takes {settings[name].expected}.")
        texts[name] = text
    for name, text in texts.items():
        if text and not os.environ.get(variable_of(name)):
            os.environ[variable_of(name)] = text


def _settings_of(command: Callable[..., object]) -> dict[str, _Setting]:
    settings = dict.fromkeys(_SECRETS, _Setting(str, "SECRET"))
    for hint in get_type_hints(command, include_extras=True).values():
        if arguments := get_args(hint):
            kind, option = arguments
            name = option.envvar.removeprefix(variable_of("")).lower().replace("_", "-")
            settings[name] = _Setting((get_args(kind) or [kind])[0], option.metavar or "")
    del settings["config"]
    return settings


def _read(file: Path) -> dict[str, object]:
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InvalidRequest(f"Cannot read the settings in {file}: {error.strerror}.") from None
    if len(data) > _MAX_BYTES:
        raise InvalidRequest(f"{file} is too large to be a settings file.")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return tomllib.loads(data.decode("utf-16" if is_wide else "utf-8-sig"))
    except UnicodeError:
        raise InvalidRequest(f"{file} is not text in UTF-8.") from None
    except ValueError as error:
        raise InvalidRequest(f"{file} is not TOML: {error}.") from None
    except RecursionError:
        raise InvalidRequest(f"{file} is nested too deeply.") from None


def _unknown(key: str, value: object, names: list[str]) -> str:
    if isinstance(value, dict):
        return f"{key!r} is a section, and the file has none. Put its settings at the top."
    plain = key.lower().replace("_", "-").removeprefix("mailstore-")
    nearest = difflib.get_close_matches(plain, names, 1)
    advice = f"Did you mean {nearest[0]}?" if nearest else "`mailstore serve --help` lists them."
    return f"{key!r} is not a setting. {advice}"
