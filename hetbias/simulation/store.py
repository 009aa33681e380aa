"""A study on disk: `study.json` says what it is, and `blocks/` holds each block as it finishes."""

import hashlib
import io
import json
import os
import zipfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock

from hetbias import checks
from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation import INFERENCES
from hetbias.simulation.design import Design
from hetbias.simulation.models import restored
from hetbias.simulation.provenance import code_digest, versions
from hetbias.simulation.saving import write_whole
from hetbias.simulation.study import Study

FORMAT = "hetbias-study"
FORMAT_VERSION = 3
_IDENTITY = ("seed", "inference", "models", "designs")  # what decides a block's numbers
_BEFORE_FORMAT_3 = {"allocation": "alternate"}
_DAMAGE = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile)


class Store:
    """The folder of one study, which must already have its `study.json`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._manifest = _read_manifest(self.folder)
        # From the text on disk, so that a new field of Design cannot disown older blocks.
        self._digest = _digest([self._manifest[name] for name in _IDENTITY])

    @classmethod
    def claim(cls, folder: str | os.PathLike[str], study: Study) -> "Store":
        """Ready `folder` for this study's blocks, unless it holds another study.

        Runs of the same study may share a folder, since they write the very same blocks.
        """
        folder = Path(folder)
        if not (folder / "study.json").exists():
            _start(folder, study)
        store = cls(folder)
        stored = store.study(reps=0)
        if changed := [name for name in _IDENTITY if getattr(stored, name) != getattr(study, name)]:
            alternate = [replace(design, allocation="alternate") for design in study.designs]
            if changed == ["designs"] and stored.designs == alternate:
                changed = ['designs, which have allocation="alternate"']
            raise InputError(
                f"{folder} holds a study with other {' and '.join(changed)}. Choose a new "
                "folder, or open that study with hetbias.load."
            )
        if store._manifest["format_version"] == 1 and study.reps > store._manifest["reps"]:
            store._upgrade()
        return store

    @classmethod
    def within(cls, cache: str, study: Study) -> "Store":
        """This study's place in a shared folder. A change to the code gives it a new place."""
        name = _digest([_description(study), code_digest(), np.__version__])
        return cls.claim(Path(cache, name), study)

    def study(self, reps: int | None = None) -> Study:
        """The stored study, with room for its results."""
        stored = self._manifest
        try:
            designs = [Design(**_BEFORE_FORMAT_3 | design) for design in stored["designs"]]
            models = [restored(model) for model in stored["models"]]
            inference = checks.choice("inference", stored["inference"], INFERENCES)
            size = stored["reps"] if reps is None else reps
            return Study.empty(designs, models, size, stored["seed"], inference)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.folder / 'study.json'} is damaged: {error}") from None

    def restore(self, study: Study) -> dict[tuple[int, int], int]:
        """Fill in the finished blocks. Returns those that are missing, damaged or not its own."""
        missing = {}
        for (position, block), reps in study.blocks().items():
            try:
                study.fill(position, block, self._read_block(self._path(position, block)))
            except _DAMAGE:
                missing[position, block] = reps
        return missing

    def save(self, position: int, block: int, results: dict[str, FloatArray]) -> None:
        self._write_block(self._path(position, block), results)

    def finish(self, study: Study) -> None:
        if study.reps > self._manifest["reps"]:
            self._update_manifest(study.reps)

    def _path(self, position: int, block: int) -> Path:
        return self.folder / "blocks" / f"{position}-{block}.npz"

    def _origin(self, path: Path) -> str:
        """What a block carries to show its study, design and number."""
        return f"{self._digest}/{path.stem}"

    def _write_block(self, path: Path, results: dict[str, FloatArray]) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, _origin=self._origin(path), **results)
        write_whole(path, content.getvalue())

    def _read_block(self, path: Path) -> dict[str, FloatArray]:
        with path.open("rb") as file, np.load(file) as saved:
            results = dict(saved)
        if "_origin" not in results and self._manifest["format_version"] == 1:
            return {name: _with_infinite_df(columns) for name, columns in results.items()}
        if str(results.pop("_origin")) != self._origin(path):
            raise ValueError(f"{path} belongs elsewhere.")
        return results

    def _upgrade(self) -> None:
        """From format 1. Until `study.json` changes, last of all, both kinds of block are read."""
        for path in sorted(self.folder.glob("blocks/[0-9]*-[0-9]*.npz")):
            try:
                results = self._read_block(path)
            except _DAMAGE:
                continue
            self._write_block(path, results)
        self._update_manifest(reps=0)

    def _update_manifest(self, reps: int) -> None:
        with _lock(self.folder):
            latest = Store(self.folder)  # another run may have finished more replicates
            if latest._digest != self._digest:
                raise InputError(f"Another study took the place of this one in {self.folder}.")
            self._manifest = latest._manifest | {
                "format_version": FORMAT_VERSION,
                "versions": versions(),
                "reps": max(reps, latest._manifest["reps"]),
            }
            _write_manifest(self.folder, self._manifest)


def load(folder: str | os.PathLike[str]) -> Study:
    """Open the study that `simulate` saved in `folder`."""
    store = Store(folder)
    study = store.study()
    if not study.reps:
        raise InputError(f"The study in {folder} is unfinished. Run it again to resume.")
    if missing := store.restore(study):
        position, block = min(missing)
        raise InputError(
            f"Block {position}-{block} of the study in {folder} is missing, damaged or another "
            "study's. Run the study again to redo it."
        )
    return study


def _start(folder: Path, study: Study) -> None:
    try:
        (folder / "blocks").mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            if (folder / "study.json").exists():  # another run had the lock first
                return
            if any(folder.glob("blocks/*.npz")):
                raise InputError(f"{folder} has blocks but no study.json. Choose a new folder.")
            header = {"format": FORMAT, "format_version": FORMAT_VERSION, "versions": versions()}
            _write_manifest(folder, header | {"reps": 0} | _description(study))
    except OSError as error:
        raise InputError(f"Cannot save a study in {folder}: {error.strerror}.") from None


def _lock(folder: Path) -> BaseFileLock:
    """Held only while `study.json` changes."""
    return FileLock(folder / ".study.lock")


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / "study.json"
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read a study from {path}: {error}.") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} was not written by hetbias. Choose another folder.")
    if stored.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} is in a newer format. Upgrade hetbias to open it.")
    if stored["format_version"] == 1:
        stored["inference"] = "wald"
    if absent := {"reps", *_IDENTITY} - stored.keys():
        raise InputError(f"{path} is damaged: it has no {min(absent)}.")
    return stored


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_whole(folder / "study.json", json.dumps(manifest, indent=1).encode())


def _description(study: Study) -> dict[str, object]:
    return {
        "seed": study.seed,
        "inference": study.inference,
        "models": [asdict(model) for model in study.models],
        "designs": [asdict(design) for design in study.designs],
    }


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _with_infinite_df(columns: FloatArray) -> FloatArray:
    """A block of format 1, which had only Wald intervals."""
    return np.concatenate([columns, np.full_like(columns[:1], np.inf)])
