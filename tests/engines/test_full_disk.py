"""A disk that is really full refuses new mail, and nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

from mailstore.engines.connect import open_engine
from mailstore.errors import Unavailable
from tests.support.api import letter, running_site
from tests.support.programs import need

MOUNT = 'mount -t tmpfs -o size=20m tmpfs "$0" && exec "$@"'


@pytest.mark.slow
@pytest.mark.parametrize(
    "scene", ["filled_by_mail", "filled_by_another_program", "offered_more_than_fits"]
)
def test_mail_can_be_read_exported_and_cleaned_up_on_a_disk(scene, tmp_path):
    unshare = [need("unshare", "apt-get install util-linux"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("user namespaces are not allowed here")
    (disk := tmp_path / "disk").mkdir()
    command = [sys.executable, "-m", "tests.engines.full_disk", scene, disk, tmp_path / "export"]
    top = Path(__file__).parents[2]
    subprocess.run([*unshare, "sh", "-c", MOUNT, disk, *command], cwd=top, check=True)


async def test_embedded_store_that_fails_after_the_commit_point_is_still_read(
    tmp_path, monkeypatch
):
    async def refuse(*args, **options):
        raise Unavailable("the disk is full")

    engine = await open_engine(str(tmp_path))
    async with running_site(engine) as site:
        me = await site.person()
        added = await me.add(letter())
        monkeypatch.setattr(engine, "apply", refuse)
        await me.change(added["id"], starred=True)
        assert [item["starred"] for item in await me.walk()] == [True]
    await engine.close()
