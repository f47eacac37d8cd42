import pytest

from boltear.methods.shapelet import held_out, voting


@pytest.fixture(scope="module", autouse=True)
def small_forests():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(voting, "TREES", 30)
        patch.setattr(held_out, "_TREES_FOR_A_FOLD", 15)
        patch.setattr(held_out, "_TREES_FOR_ONE_KIND", 2)
        yield
