import pytest

from tests.support.jmap import Jmap


@pytest.fixture
def jmap(me):
    return Jmap(me)
