"""The manual's pages on the API say what is so."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from mailstore import errors
from tests.support.api import new_account
from tests.support.programs import need_all
from tests.support.servers import environment, serving

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
async def test_commands_of_the_guide_print_what_it_shows(store_url, engine, tmp_path):
    need_all({"curl": "curl", "jq": "jq"})
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / "api.md").read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    _, token = await new_account(engine)
    async with serving(store_url) as server:
        variables = {"URL": server.url, "AUTH": f"Authorization: Bearer {token}", "no_proxy": "*"}
        done = await asyncio.to_thread(
            subprocess.run,
            ["bash", "-euc", script],
            cwd=tmp_path,
            env=environment(variables),
            capture_output=True,
            encoding="utf-8",
        )
    assert done.stdout.splitlines() == [x for x in lines if not x.startswith(("$ ", "> "))]
    assert (done.returncode, done.stderr) == (0, "")


def test_every_error_code_is_documented_with_its_status():
    page = (DOCS / "errors.md").read_text("utf-8")
    for error in vars(errors).values():
        if isinstance(error, type) and "code" in vars(error):
            assert f"| `{error.code}` | {error.status} |" in page
