import asyncio
import json

from typer.testing import CliRunner

from mailstore.accounts import lifecycle
from mailstore.cli.main import app_for
from mailstore.engines.connect import open_engine
from tests.support.factors import enrol_totp


async def test_the_operator_requires_and_resets_second_factors(tmp_path):
    async def command(line):
        args = [*line.split(), "--store", str(tmp_path / "store")]
        result = await asyncio.to_thread(CliRunner().invoke, app_for(args), args)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in args else result.stdout

    engine = await open_engine(str(tmp_path / "store"))
    await enrol_totp(engine, await lifecycle.create(engine, "ada@example.com"))
    await engine.close()
    assert (await command("account list --json"))["accounts"][0]["second_factors"] == ["totp"]
    await command("account reset-factors Ada@example.com")
    assert (await command("account list --json"))["accounts"][0]["second_factors"] == []

    await command("domain set example.com --require-second-factor")
    await command("domain set example.com --max-accounts 5")
    assert "required" in await command("domain show example.com")
    await command("domain set example.com --no-require-second-factor")
    assert not (await command("domain show example.com --json"))["requires_second_factor"]
