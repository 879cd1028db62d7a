"""Whatever is done to a file, loading it gives a model or a `ModelError`.

MDPKIT_FUZZ sets how many inputs each format gets, for a longer run with 10 seconds for each.
"""

import contextlib
import io
import os
import tarfile
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import mdpkit as mk
from mdpkit.formats.policies import load_policy

WORLD = mk.GridWorld.from_text(
    "S A 1\nS # -2.5", legend={"A": {"reward": 2, "teleport": (1, 0)}}, slip=0.2, discount=0.9
)
TABLE = {"a": {"x": [(0.5, "b", 1), (0.5, "end", 2, True)]}, "b": {"y": [(1, "a", 0)]}}
MODEL = mk.MDP.from_table(TABLE, terminals={"end": 3}, discount=0.9, start="a")
TEXTS = {
    "map.txt": "A title\n. . 1\nS # -2.5\n",
    "map.csv": "Title;;\n;;1\nS;#;-2,5\n",
    "octile.map": "type octile\nheight 2\nwidth 3\nmap\n..T\n.@.\n",
    "ros.yaml": "image: image.pgm\nmode: raw\nnegate: 0\nfree_thresh: 0.2\noccupied_thresh: 0.6\n",
    "policy.txt": "> ^v .\n↑ # .\n",
    "policy.tsv": "state\taction\tp\n(0, 0)\tup\t1\n1\t<\t100%\n3\t>\t1/2\n3\t0\t0.5\n",
}
MODELS = {"world.toml": WORLD, "table.csv": MODEL, "table.parquet": MODEL, "model.umb": MODEL}
OTHERS = ["foreign.umb", "result.npz", "result.json", "image.png", "image.pgm", "book.xlsx"]
PIECES = [
    *(bytes([each]) for each in b"\n\t ,;\"'#.-/%[]{}:=019eSG\0\xff"),
    *b"-1 1e999 nan inf null true [] {} [[1]] 1,234 99999999999999999999 state".split(),
    b"9" * 5000,
    b"\xff" * 8,
    "é\u2028²".encode(),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999),
        st.sampled_from([None, None, 0, 0, 1, 2, 4, 12, 10**6]),  # None overwrites
        st.sampled_from(PIECES) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    for name, text in TEXTS.items():
        (folder / name).write_bytes(text.encode())
    for name, model in (MODELS | {"foreign.umb": WORLD}).items():
        mk.save(model, folder / name)
    plain = members((folder / "foreign.umb").read_bytes(), ".umb")
    del plain["mdpkit.json"]
    (folder / "foreign.umb").write_bytes(packed(plain, ".umb"))
    for suffix in (".npz", ".json"):
        mk.save(mk.solve(WORLD), folder / f"result{suffix}")
    for suffix in (".png", ".pgm"):
        Image.fromarray(np.array([[255, 0], [0, 9]], np.uint8)).save(folder / f"image{suffix}")
    book = openpyxl.Workbook()
    for row in (["state", "action", "next", "reward"], ["a", "x", "b", 1.5]):
        book.active.append(row)
    book.save(folder / "book.xlsx")
    return folder


def members(data, suffix):
    if suffix == ".umb":
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            return {member.name: tar.extractfile(member).read() for member in tar}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(contents, suffix):
    data = io.BytesIO()
    with tarfile.TarFile(None, "w", data) if suffix == ".umb" else zipfile.ZipFile(data, "w") as it:
        for name, content in contents.items():
            if suffix == ".umb":
                member = tarfile.TarInfo(name)
                member.size = len(content)
                it.addfile(member, io.BytesIO(content))
            else:
                it.writestr(name, content)
    return data.getvalue()


def edited(data, edits):
    for place, removed, piece in edits:
        at = place * 7919 % (len(data) + 1)
        data = data[:at] + piece + data[at + (len(piece) if removed is None else removed) :]
    return data


@pytest.mark.filterwarnings("ignore::UserWarning")  # libraries remark on odd files
@pytest.mark.parametrize("name", [*TEXTS, *MODELS, *OTHERS])
@settings(
    max_examples=int(os.environ.get("MDPKIT_FUZZ", 30)),
    derandomize=True,
    database=None,
    deadline=10_000 if "MDPKIT_FUZZ" in os.environ else None,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(edits=EDITS, member=st.none() | st.integers(0, 999))
def test_edited_files_load_or_are_refused(folder, name, edits, member):
    data, path = (folder / name).read_bytes(), folder / f"edited-{name}"
    if member is not None and path.suffix in (".umb", ".npz", ".xlsx"):  # past the checksums
        contents = members(data, path.suffix)
        key = [*contents][member % len(contents)]
        path.write_bytes(packed(contents | {key: edited(contents[key], edits)}, path.suffix))
    else:
        path.write_bytes(edited(data, edits))
    with contextlib.suppress(mk.ModelError):
        if name.startswith(("policy", "result")):
            assert len(load_policy(WORLD, path)) == len(WORLD.states)
        else:
            goal = (0, 0) if name.startswith(("octile", "ros", "image")) else None
            model = mk.load(path, goal=goal)
            assert (model.rows.targets < len(model.states)).all()
