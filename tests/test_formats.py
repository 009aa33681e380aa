"""Saved studies and run records, in every format that has been released."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_scale import DESIGNS, same

import hetbias as hb
from hetbias.publishing import catalogue, parameters, records, report
from hetbias.simulation import runner, store

FORMATS = Path(__file__).parent / "formats"
NEW_IN_FORMAT_3 = "cv", "allocation", "as_counts"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / "study.json").read_text()) | changes
    kept = {name: value for name, value in manifest.items() if value is not None}
    (folder / "study.json").write_text(json.dumps(kept))


def save_in_format_1(folder, reps, finished):
    """Returns the results, as they were before they lost their degrees of freedom."""
    study = hb.simulate(DESIGNS, reps=reps, output=folder)
    for path in folder.glob("blocks/*.npz"):
        with np.load(path) as block:
            arrays = {model.name: block[model.name][:4] for model in study.models}
        np.savez(path, **arrays)
    designs = json.loads((folder / "study.json").read_text())["designs"]
    designs = [{k: v for k, v in each.items() if k not in NEW_IN_FORMAT_3} for each in designs]
    edit_manifest(folder, format_version=1, inference=None, reps=finished, designs=designs)
    return study.replicates


@pytest.mark.parametrize("sample", ["study-1", "study-2"])
def test_a_saved_study_opens_whole_and_is_left_as_it_is(sample, tmp_path):
    folder = shutil.copytree(FORMATS / sample, tmp_path / sample)
    before, study = snapshot(folder), hb.load(folder)
    assert study.designs[0].individuals == (100_000, 150_000)
    assert study.inference == "wald"
    call = study.designs, study.models, study.reps, study.seed
    stored, fresh = study.replicates, hb.simulate(*call).replicates
    # Standard errors are taken one last step from the estimate, so they are good to four digits.
    # The stored ones are up to 1.6e-4 from those of a search that is run to the end.
    pd.testing.assert_frame_equal(stored, fresh, atol=1e-6, rtol=2e-4)
    pd.testing.assert_series_equal(stored.estimate, fresh.estimate, atol=1e-6, rtol=0)
    same(hb.simulate(*call, output=folder), stored)
    assert snapshot(folder) == before


def test_the_sample_of_format_1_is_extended(tmp_path):
    folder = shutil.copytree(FORMATS / "study-1", tmp_path / "study")
    old = hb.load(folder)
    longer = hb.simulate(old.designs, old.models, 3, old.seed, output=folder).replicates
    same(old, longer[longer.rep < 2])
    same(hb.load(folder), longer)
    assert json.loads((folder / "study.json").read_text())["format_version"] == 3


def test_unequal_clusters_from_0_2_0_open_as_alternate_and_extend_only_as_that(tmp_path):
    folder = shutil.copytree(FORMATS / "study-1-alternate", tmp_path / "study")
    old, before = hb.load(folder), snapshot(folder)
    assert old.designs[0].allocation == "alternate"
    for rep in range(2):
        refitted = hb.fit("y ~ x", old.data(rep=rep), "cluster").params.x
        assert old.estimates(0, "level2", "beta")[0][rep] == pytest.approx(refitted, abs=1e-5)
    random = replace(old.designs[0], allocation="random")
    with pytest.raises(hb.InputError, match='which have allocation="alternate"'):
        hb.simulate(random, "level2", 5, output=folder)
    assert snapshot(folder).items() >= before.items()
    longer = hb.simulate(old.designs, "level2", 5, output=folder).replicates
    same(old, longer[longer.rep < 2])
    assert hb.load(folder).designs == old.designs != [random]


def test_the_sample_of_format_3_holds_the_numbers_that_its_designs_still_give():
    stored = hb.load(FORMATS / "study-3")
    fresh = hb.simulate(stored.designs, stored.models, stored.reps, inference="adjusted")
    assert (stored.designs[0].cv, stored.designs[0].allocation) == (0.6, "random")
    pd.testing.assert_frame_equal(stored.replicates, fresh.replicates, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("notebook", ["own-study", "level1"])
def test_an_older_record_reruns_with_alternate_allocation(tmp_path, notebook):
    found = []
    for version in 1, 2, 3:
        record = f"format_version: {version}\nnotebook: {notebook}\nparameters: {{}}"
        (tmp_path / "record.yml").write_text(record)
        found.append(records.read(tmp_path / "record.yml", None)[1].get("allocation"))
    assert found == ["alternate", "alternate", None]


def test_resuming_format_1_keeps_even_the_blocks_that_it_does_not_need(tmp_path, monkeypatch):
    expected = save_in_format_1(tmp_path, 750, finished=0)
    monkeypatch.setattr(runner, "run_batch", None)
    hb.simulate(DESIGNS, reps=10, output=tmp_path)
    same(hb.simulate(DESIGNS, reps=750, output=tmp_path), expected)


@pytest.mark.parametrize("writes", range(8))
def test_extending_format_1_can_be_interrupted_at_any_write(tmp_path, monkeypatch, writes):
    def write_some(*arguments, write=store.write_whole):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write(*arguments)

    expected, allowed = save_in_format_1(tmp_path, 300, finished=300), iter(range(writes))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "write_whole", write_some)
        hb.simulate(DESIGNS, reps=600, output=tmp_path)
    same(hb.load(tmp_path), expected)
    hb.simulate(DESIGNS, reps=600, output=tmp_path)
    same(hb.load(tmp_path), hb.simulate(DESIGNS, reps=600).replicates)


def test_another_inference_is_another_study(tmp_path, monkeypatch):
    hb.simulate(DESIGNS, reps=10, inference="adjusted", output=tmp_path / "adjusted")
    assert hb.load(tmp_path / "adjusted").inference == "adjusted"
    save_in_format_1(tmp_path / "wald", 10, finished=10)
    for held, asked in ("adjusted", "wald"), ("wald", "adjusted"):
        before = snapshot(tmp_path / held)
        with pytest.raises(hb.InputError, match="other inference"):
            hb.simulate(DESIGNS, reps=20, inference=asked, output=tmp_path / held)
        assert snapshot(tmp_path / held) == before
    monkeypatch.setenv("HETBIAS_CACHE", str(tmp_path / "cache"))
    for inference in "wald", "adjusted":
        hb.simulate(DESIGNS, reps=10, inference=inference)
    assert len(list((tmp_path / "cache").iterdir())) == 2


@pytest.mark.parametrize(
    ("study", "block"), [("ours", "0-1"), ("ours", "1-0"), ("other", "0-0"), ("old", "0-0")]
)
def test_a_block_is_never_taken_for_another(tmp_path, study, block):
    expected = hb.simulate(DESIGNS, reps=300, output=tmp_path / "ours").replicates
    hb.simulate(DESIGNS, reps=10, seed=2, output=tmp_path / "other")
    save_in_format_1(tmp_path / "old", 10, finished=10)
    shutil.copy(tmp_path / study / f"blocks/{block}.npz", tmp_path / "ours/blocks/0-0.npz")
    with pytest.raises(hb.InputError, match="Block 0-0"):
        hb.load(tmp_path / "ours")
    same(hb.simulate(DESIGNS, reps=300, output=tmp_path / "ours"), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "another study's"),
        ({"reps": None}, "no reps"),
        ({"inference": "t"}, "damaged"),
    ],
)
def test_an_edited_manifest_is_refused(tmp_path, change, message):
    hb.simulate(DESIGNS, reps=10, output=tmp_path)
    edit_manifest(tmp_path, **change)
    with pytest.raises(hb.InputError, match=message):
        hb.load(tmp_path)


def test_a_run_does_not_finish_a_study_that_took_its_folder(tmp_path):
    folder = tmp_path / "study"
    first = hb.simulate(DESIGNS, reps=20)
    claimed = store.Store.claim(folder, first)
    shutil.rmtree(folder)
    second = hb.simulate(DESIGNS, reps=10, seed=2, output=folder)
    with pytest.raises(hb.InputError, match="Another study"):
        claimed.finish(first)
    same(hb.load(folder), second.replicates)


@pytest.mark.parametrize("sample", ["record-1.yml", "record-2.yml", "record-3.yml"])
def test_a_record_opens(sample):
    page, given = records.read(FORMATS / sample, None)
    values = page.notebook.check(parameters.typed(page.notebook, given))
    assert (values["table"], values["alpha"], values["variance1"]) == (2, None, [0.5, 1e-05])


@pytest.mark.parametrize(
    ("version", "notebook", "flags", "expected"),
    [
        (1, "chapter", [], {"inference": "wald"}),
        (1, "shrinkage", ["chapter"], {"inference": "wald"}),
        (1, "chapter", ["-p", "inference", "adjusted"], {"inference": "adjusted"}),
        (2, "chapter", [], {}),
        (1, "shrinkage", [], {}),
        (1, "chapter.md", [], {}),
    ],
)
def test_format_1_reruns_the_books_notebooks_with_wald(
    hetbias, tmp_path, monkeypatch, version, notebook, flags, expected
):
    monkeypatch.chdir(tmp_path)
    cell = '```python tags=["parameters"]\ninference = "adjusted"\n```\n'
    Path("chapter.md").write_text(cell)
    known = catalogue.notebooks() | {"chapter": catalogue.Notebook(Path("chapter.md"))}
    monkeypatch.setattr(catalogue, "notebooks", lambda *_: known)
    ran = []
    monkeypatch.setattr(report, "run", lambda page, *_: ran.append(page.parameters))
    Path("r.yml").write_text(f"format_version: {version}\nnotebook: {notebook}\nparameters: {{}}")
    assert hetbias("run", "-f", "r.yml", *flags).exit_code == 0
    assert ran == [expected]


@pytest.mark.parametrize(
    ("version", "message"), [(1, "cannot be found"), (2, "cannot be found"), (4, "newer format")]
)
def test_a_lost_notebook_is_not_mistaken_for_the_books(hetbias, tmp_path, version, message):
    record = f"format_version: {version}\nnotebook: mine/shrinkage.md\nparameters: {{}}"
    (tmp_path / "record.yml").write_text(record)
    result = hetbias("run", "-f", tmp_path / "record.yml", "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert message in result.stderr
