"""`P` and `R` in NumPy's and MATLAB's files."""

import numpy as np
import pytest
from scipy import io, sparse

import mdpkit as mk

P = np.random.default_rng(0).dirichlet(np.ones(3), (2, 3))
R = np.array([[1.0, 0], [-2, 4], [0.5, 3]])


def solved(model):
    return pytest.approx(mk.solve(model).values, abs=1e-5)


def expected(rewards=R, **settings):
    return mk.solve(mk.MDP.from_arrays(P, rewards, layout="asn", **settings)).values


@pytest.mark.parametrize(("layout", "axes"), [("asn", (0, 1, 2)), ("san", (1, 0, 2))])
def test_npz(tmp_path, layout, axes):
    np.savez_compressed(tmp_path / "a.npz", P=P.transpose(axes), R=R, gamma=0.7, p=0.1)
    assert solved(mk.load(tmp_path / "a.npz", layout=layout)) == expected(discount=0.7)
    with pytest.raises(mk.ModelError, match="--layout asn"):
        mk.load(tmp_path / "a.npz")


def test_mat_with_a_cell_array_and_a_vector_of_costs(tmp_path):
    cells = np.empty((1, 2), object)
    cells[0, 0], cells[0, 1] = map(sparse.csc_array, P)
    io.savemat(tmp_path / "a.mat", {"P": cells, "cost": R[:, 0], "discount": 0.6, "note": "x"})
    model = mk.load(tmp_path / "a.mat", layout="asn")
    assert solved(model) == expected(R[:, 0], discount=0.6, minimize=True)


def test_mat_in_matlabs_order(tmp_path):
    io.savemat(tmp_path / "a.mat", {"P": P.transpose(1, 2, 0), "R": R})
    assert solved(mk.load(tmp_path / "a.mat", layout="sna", discount=0.8)) == expected(discount=0.8)


def test_refusals(tmp_path):
    np.save(tmp_path / "one.npy", P)
    np.savez(tmp_path / "names.npz", X=P, R=R)
    np.savez(tmp_path / "pickled.npz", P=np.array([{}]), R=R)
    io.savemat(tmp_path / "cut.mat", {"P": P, "R": R})
    (tmp_path / "cut.mat").write_bytes((tmp_path / "cut.mat").read_bytes()[:-9])
    messages = {
        "one.npy": "np.savez",
        "names.npz": "this file has X, R",
        "pickled.npz": "plain arrays",
        "cut.mat": "not a whole MAT-file",
    }
    for name, message in messages.items():
        with pytest.raises(mk.ModelError, match=message):
            mk.load(tmp_path / name, layout="asn")
