"""The third outcome of a gate, and the values that are only bounds."""

import pytest
from support import OBJECT

import hsaco


def test_a_bound_is_named_and_passes_no_gate() -> None:
    file = hsaco.open(OBJECT)
    (gather,) = file.kernels(kernel="gather")
    assert gather.uses_dynamic_lds
    bounds = [gather.bound(field) for field in ["group_segment_fixed_size", "occupancy", "vgpr_count"]]
    assert bounds == ["at_least", "at_most", None]

    with pytest.raises(hsaco.UnsupportedError, match="gather"):
        file.check(deny="occupancy<4")
    assert file.check(deny="occupancy<4", dynamic_lds=0) == []
    with pytest.warns(hsaco.Remark, match="gather"):
        assert file.check(deny="occupancy<4", allow="not-judged") == []


def test_a_comparison_passes_what_it_cannot_judge_only_on_request() -> None:
    file = hsaco.open(OBJECT)
    new = file.set({".group_segment_fixed_size": 512}, kernel="gather")
    assert file.diff(file, fail_on_decrease="occupancy").passes()
    comparison = file.diff(new, fail_on_decrease="occupancy")
    assert comparison.totals().not_judged == 1
    with pytest.raises(hsaco.UnsupportedError, match="gather"):
        comparison.passes()
    with pytest.warns(hsaco.Remark, match="gather"):
        assert file.diff(new, fail_on_decrease="occupancy", allow="not-judged").passes()
