"""What the daemon's tables of settings share."""

from pathlib import Path
from typing import Annotated, Any

import tomli
from pydantic import Field

from sigedge.core.errors import SigedgeError

QueueMegabytes = Annotated[float, Field(gt=0, le=4096)]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SigedgeError(f"Cannot read {path}: {error.strerror}. Check its name and rights.") from None
    except UnicodeDecodeError:
        raise SigedgeError(f"{path} is not UTF-8 text. Save it as that.") from None
    except tomli.TOMLDecodeError as error:
        raise SigedgeError(f"{path} is not valid TOML, at line {error.lineno}. Correct it there.") from None
