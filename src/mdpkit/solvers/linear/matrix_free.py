"""Solve a policy's equations from products with its chain alone."""

from collections.abc import Callable

import numpy as np

from ...kernels.arrays import Floats, Mask
from ..tuning import MATRIX_FREE_PRODUCTS

_RESTART = 30


def solve_by_products(
    onward: Callable[[Floats], Floats], acting: Mask, robust: bool, b: Floats, factor: float
) -> tuple[Floats, bool]:
    """Solve x - onward(x) = b on the acting states, until the residual has shrunk by `factor`.

    BiCGSTAB keeps few vectors, but may break down on cycles. LGMRES is `robust`.
    """
    from scipy.sparse.linalg import LinearOperator, bicgstab, lgmres

    def left_side(x: Floats) -> Floats:
        image = np.array(x, float).ravel()
        image[acting] -= onward(image * acting)
        return image

    system = LinearOperator((len(b), len(b)), left_side, dtype=np.dtype(float))
    with np.errstate(all="ignore"):
        if robust:
            restarts = MATRIX_FREE_PRODUCTS // _RESTART
            x, _ = lgmres(system, b, rtol=factor, maxiter=restarts, inner_m=_RESTART)
        else:
            x, _ = bicgstab(system, b, rtol=factor, maxiter=MATRIX_FREE_PRODUCTS // 2)
    return np.nan_to_num(x * acting), True
