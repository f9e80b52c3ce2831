import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from logitry.blocks.batch import Batch
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.sparse import SparseBlock
from logitry.reductions.likelihood import Slope
from logitry.tables.gathering import gathered
from logitry.tables.table import MemoryTable
from samples import numbers


@pytest.mark.parametrize("block", [CompiledBlock, lambda x: SparseBlock(csr_array(x))])
def test_gathering_joins_crumbs_and_changes_no_sum(block):
    X, y = numbers()
    whole = block(X).centred(X.mean(axis=0), X.std(axis=0))
    rows = Batch(whole, 0, y.astype(np.int32), np.arange(300) % 3.0, X[None, :, 0].copy())
    crumbs = gathered(MemoryTable([rows.take(some) for some in np.split(np.arange(300), 30)]), 300)
    coef = np.ones((1, 5))
    assert len(list(crumbs)) == 1
    assert_allclose(
        crumbs.fold(lambda b: Slope.of(b, coef)).gradient, Slope.of(rows, coef).gradient
    )
