import pytest
from nvidia_support import StandIn, build_stand_in
from shared_board import board, listen, tool  # noqa: F401

import switchboard


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return StandIn(build_stand_in(tmp_path_factory.mktemp("cupti")))


@pytest.fixture
def cuda(stand_in):
    """The source finds the stand-in as it would PyTorch's copy: it is mapped."""
    source = switchboard.default().attach("cuda")
    stand_in["finalizations"] = stand_in["unsafe_finalizations"] = 0
    yield source
    assert source.status.attached and source.status.library == str(stand_in.path)
