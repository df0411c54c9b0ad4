"""An output folder that belongs to one job, so that running the job again goes on with it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mmcrpn.data_converters.text import read_json
from mmcrpn.errors import InputError
from mmcrpn.files import write_text


class JobFolder:
    """`state` is a hidden folder inside `path`. It holds a record of what the job is."""

    def __init__(self, path: Path, command: str) -> None:
        self.path, self.state = path, path / f".mmcrpn-{command}"
        self._record = self.state / "job.json"
        if path.is_file():
            raise InputError(f"{path} is a file. Give --out a folder.")
        visible = path.is_dir() and any(entry.name[0] != "." for entry in path.iterdir())
        if visible and not self.state.is_dir():
            raise InputError(f"{path} holds other files. Give --out a new or empty folder.")

    @contextmanager
    def lock(self, name: str = "job") -> Iterator[None]:
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.state / f"{name}.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another mmcrpn is working in {self.path}. Let it end.") from None
        with held:
            yield

    def read(self) -> dict[str, Any]:
        return read_json(self._record) if self._record.exists() else {}

    def write(self, record: dict[str, Any]) -> None:
        write_text(self._record, json.dumps(record))
