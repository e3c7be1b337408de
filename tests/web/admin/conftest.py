import pytest

from tests.web.admin.desk import admin_hosting


@pytest.fixture(scope="package")
async def admin_host(browser, tmp_path_factory):
    async with admin_hosting(browser, str(tmp_path_factory.mktemp("admin"))) as host:
        yield host
