"""A study on disk: `study.json` says what it is, and `blocks/` holds each block as it finishes."""

import hashlib
import io
import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.provenance import code_digest, versions
from hetbias.saving import write_whole
from hetbias.simulation.design import Design
from hetbias.simulation.models import Model
from hetbias.simulation.study import Study

FORMAT = "hetbias-study"
FORMAT_VERSION = 1


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._manifest = self.folder / "study.json"
        self._lock = FileLock(self.folder / ".study.lock")  # held to change study.json

    @classmethod
    def within(cls, cache: str, study: Study) -> "Store":
        """This study's place in a shared folder. A change to the code gives it a new place."""
        name = json.dumps([_description(study), code_digest(), np.__version__])
        return cls(Path(cache, hashlib.sha256(name.encode()).hexdigest()[:16]))

    def begin(self, study: Study) -> None:
        """Claim the folder for this study, unless it holds another.

        Runs of the same study may share the folder, since they write the very same blocks.
        """
        if not self._manifest.exists():
            try:
                (self.folder / "blocks").mkdir(parents=True, exist_ok=True)
                with self._lock:
                    self._claim(study)
            except OSError as error:
                raise InputError(
                    f"Cannot save a study in {self.folder}: {error.strerror}."
                ) from None
        self._check_holds(study)

    def finish(self, study: Study) -> None:
        if study.reps > self._read_manifest()["reps"]:
            with self._lock:
                self._check_holds(study)
                self._write_manifest(study, max(study.reps, self._read_manifest()["reps"]))

    def study(self, reps: int | None = None) -> Study:
        """The stored study, with room for its results."""
        stored = self._read_manifest()
        try:
            designs = [Design(**design) for design in stored["designs"]]
            models = [Model(**m | {"groups": tuple(m["groups"])}) for m in stored["models"]]
            size = stored["reps"] if reps is None else reps
            return Study.empty(designs, models, size, stored["seed"], "wald")
        except (KeyError, TypeError) as error:
            raise InputError(f"{self._manifest} is damaged: {error}.") from None

    def restore(self, study: Study) -> dict[tuple[int, int], int]:
        """Fill in the finished blocks. Returns those that are missing or damaged."""
        missing = {}
        for (position, block), reps in study.blocks().items():
            try:
                with self._path(position, block).open("rb") as file, np.load(file) as results:
                    study.fill(position, block, results)
            except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
                missing[position, block] = reps
        return missing

    def save(self, position: int, block: int, results: dict[str, FloatArray]) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **results)
        write_whole(self._path(position, block), content.getvalue())

    def _claim(self, study: Study) -> None:
        if self._manifest.exists():  # another run had the lock first
            return
        if any(self.folder.glob("blocks/*.npz")):
            raise InputError(f"{self.folder} has blocks but no study.json. Choose a new folder.")
        self._write_manifest(study, reps=0)

    def _check_holds(self, study: Study) -> None:
        stored = _description(self.study(reps=0))
        changed = [name for name, value in _description(study).items() if stored[name] != value]
        if changed:
            raise InputError(
                f"{self.folder} holds a study with other {' and '.join(changed)}. Choose a new "
                "folder, or open that study with hetbias.load."
            )

    def _path(self, position: int, block: int) -> Path:
        return self.folder / "blocks" / f"{position}-{block}.npz"

    def _read_manifest(self) -> Any:
        try:
            stored = json.loads(self._manifest.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read a study from {self._manifest}: {error}.") from None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError(f"{self._manifest} was not written by hetbias. Choose another folder.")
        if stored.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{self._manifest} is in a newer format. Upgrade hetbias to open it.")
        return stored

    def _write_manifest(self, study: Study, reps: int) -> None:
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "versions": versions()}
        content = json.dumps(header | {"reps": reps} | _description(study), indent=1)
        write_whole(self._manifest, content.encode())


def load(folder: str | os.PathLike[str]) -> Study:
    """Open the study that `simulate` saved in `folder`."""
    store = Store(folder)
    study = store.study()
    if not study.reps or store.restore(study):
        raise InputError(f"The study in {folder} is unfinished. Run it again to resume.")
    return study


def _description(study: Study) -> dict[str, object]:
    """What decides a block's numbers. The number of replicates does not."""
    return {
        "seed": study.seed,
        "models": [asdict(model) for model in study.models],
        "designs": [asdict(design) for design in study.designs],
    }
